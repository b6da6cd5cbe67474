//! A simulation step allocates nothing in steady state.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use limbic::runtime::Executor;
use limbic::scenario::{Loader, RunOptions};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn more_steps_allocate_no_more() {
    let cases = [
        ("mass-spring-damper", "model"),
        ("mass-spring-damper", "q-learning"),
        ("tracking", "model"),
        ("quadrotor-fault", "model"),
    ];
    for ((scenario, neocortex), executor) in
        cases.into_iter().flat_map(|case| [(case, Executor::Inline), (case, Executor::Tokio)])
    {
        let allocations = |steps: u32| {
            let schedule = "plant.schedule=[{ mode = 0, steps = 300 }, { mode = 1, steps = 100000 }]";
            let schedule = if scenario == "quadrotor-fault" { "plant.modes=[]" } else { schedule };
            let settings = [
                schedule,
                "clusterer.vigilance=20",
                &format!("neocortex.kind={neocortex}"),
                &format!("neocortex.steps={steps}"),
            ];
            let mut overrides = settings.map(|setting| setting.parse().unwrap()).to_vec();
            overrides.extend((scenario == "quadrotor-fault").then(|| "plant.stay=100000".parse().unwrap()));
            let scenario = Loader::default().scenario(scenario, &overrides).unwrap();
            let before = ALLOCATIONS.get();
            assert!(scenario.run(&RunOptions { executor, ..RunOptions::default() }).unwrap().status.is_success());
            ALLOCATIONS.get() - before
        };
        allocations(2000);
        let (short, long) = (allocations(2000), allocations(6000));
        assert!(short > 0 && long <= short + 20, "{scenario}, {neocortex}, {executor:?}: {short} and {long}");
    }
}
