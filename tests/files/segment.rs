use limbic::clustering::partition::{Segment, partition};
use limbic::control::{Cost, Plant, lqr};
use limbic::estimation::Samples;
use limbic::files::Log;
use limbic::linalg::Matrix;
use limbic::tasks::segment::segment;
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal, StudentT};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{assert_refused, columns, reference_data};

#[derive(Debug, Clone, Copy)]
struct Conditions {
    process: f64,
    probe: f64,
    offset: f64,
    heavy_tails: bool,
    autocorrelation: f64,
}

const PLAIN: Conditions =
    Conditions { process: 0.001, probe: 1.0, offset: 0.0, heavy_tails: false, autocorrelation: 0.0 };
const CONDITIONS: [Conditions; 5] = [
    PLAIN,
    Conditions { probe: 0.0, ..PLAIN },
    Conditions { offset: 50.0, ..PLAIN },
    Conditions { heavy_tails: true, ..PLAIN },
    Conditions { autocorrelation: 0.8, ..PLAIN },
];

/// A mass of 90 on three springs and dampers in turn, each under its LQR gain.
fn simulate(modes: &[usize], conditions: Conditions, seed: u64) -> Samples {
    let Conditions { process, probe, offset, heavy_tails, autocorrelation } = conditions;
    let loops = [(10.0, 10.0), (30.0, 15.0), (50.0, 50.0)].map(|(spring, damper)| {
        let a = [[1.0, 1.0], [-spring / 90.0, 1.0 - damper / 90.0]];
        let plant = Plant::discrete(a.into(), Matrix::column(&[0.0, 1.0 / 90.0]));
        (lqr(&plant, &Cost::identity(2, 1)).unwrap().gain, plant)
    });
    let (mut random, student) = (Xoshiro256PlusPlus::seed_from_u64(seed), StudentT::new(3.0).unwrap());
    let mut draw =
        |heavy| -> f64 { if heavy { student.sample(&mut random) } else { StandardNormal.sample(&mut random) } };
    let (mut x, mut noise) = (Matrix::column(&[1.0, 0.0]), Matrix::zeros(2, 1));
    let mut samples = Samples::single_run(Matrix::zeros(modes.len(), 2), Matrix::zeros(modes.len(), 1));
    for (k, (gain, plant)) in modes.iter().map(|&mode| &loops[mode]).enumerate() {
        let u = Matrix::column(&[probe * draw(false)]) - gain * &x;
        samples.states.row_mut(k).copy_from_slice(&[x[(0, 0)] + offset, x[(1, 0)] - offset]);
        samples.inputs.set_block(k, 0, &u);
        noise = noise * autocorrelation + Matrix::from_fn(2, 1, |_, _| process * draw(heavy_tails));
        x = &plant.a * x + &plant.b * u + &noise;
    }
    samples
}

fn schedule(repeats: usize) -> Vec<usize> {
    [vec![0; 300], vec![1; 300], vec![2; 400]].concat().repeat(repeats)
}

fn adjusted_rand_index(truth: &[usize], segments: &[Segment]) -> f64 {
    let mut table = [[0.0; 3]; 3];
    segments
        .iter()
        .for_each(|found| truth[found.start..found.end].iter().for_each(|&mode| table[mode][found.mode] += 1.0));
    let pairs = |counts: &[f64]| counts.iter().map(|count| count * (count - 1.0) / 2.0).sum::<f64>();
    let (rows, cols) =
        (pairs(&table.map(|row| row.iter().sum())), pairs(&[0, 1, 2].map(|j| table.iter().map(|row| row[j]).sum())));
    let chance = rows * cols / pairs(&[truth.len() as f64]);
    (pairs(table.as_flattened()) - chance) / ((rows + cols) / 2.0 - chance)
}

#[test]
fn the_modes_are_found_and_one_mode_stays_one() {
    let truth = schedule(2);
    for process in [0.001, 0.01] {
        for conditions in CONDITIONS.map(|conditions| Conditions { process, ..conditions }) {
            let found = |modes: &[usize], seed| partition(&simulate(modes, conditions, seed)).unwrap();
            let index = |seed| {
                let found = found(&truth, seed);
                assert_eq!(found.mode_count, 3, "{conditions:?}, seed {seed}");
                adjusted_rand_index(&truth, &found.segments)
            };
            let mut indices: Vec<f64> = (0..20).map(index).collect();
            assert!(indices.iter().all(|index| index.is_finite()));
            indices.sort_by(f64::total_cmp);
            let (least, median) = (indices[0], indices[10]);
            let single = (0..20).filter(|&seed| found(&[1; 2000], seed).mode_count == 1).count();
            println!("{conditions:?}: median ARI {median:.3}, least {least:.3}; one mode in {single} of 20");
            // Where the noise is as large as the probe's effect, the row of a change is itself uncertain.
            assert!(if process < 0.01 { least } else { median } >= 0.98 && single >= 19);
        }
    }
}

#[test]
fn a_long_log_has_no_more_modes_than_a_short_one() {
    let found = partition(&simulate(&schedule(200), PLAIN, 0)).unwrap();
    assert_eq!((found.mode_count, found.segments.len()), (3, 600));
}

#[test]
fn segments_count_in_rows_of_the_log_across_its_gaps() {
    let samples = Samples { runs: vec![20..150, 160..290, 300..1000], ..simulate(&schedule(1), CONDITIONS[1], 0) };
    let found = partition(&samples).unwrap();
    assert_eq!(found.segments[0], Segment { start: 20, end: 300, mode: 0 });
    assert_eq!(found.runs_of(0, &samples.runs), [20..150, 160..290]);
}

#[test]
fn a_short_log_is_refused_and_a_still_one_has_one_mode() {
    assert_refused(partition(&simulate(&[0; 20], PLAIN, 0)), &["too few rows"]);
    assert_eq!(partition(&Samples::single_run(Matrix::zeros(500, 2), Matrix::zeros(500, 1))).unwrap().mode_count, 1);
}

#[test]
#[ignore = "needs LIMBIC_REFERENCE_DATA"]
fn the_pendubot_balances_from_row_1825_to_the_end() {
    let options = columns("pos_filt1,pos_filt2,vel_filt1,vel_filt2", "tau_con1 - tau_fric1");
    let result = segment(Log::read(&[reference_data("logs/pendubot/trajectory.csv")], &options).unwrap()).unwrap();
    assert!(result.segments.last().unwrap().start.abs_diff(1825) <= 10, "{:?}", result.segments);
}
