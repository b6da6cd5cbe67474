//! Mistakes in scenario and study files.

use super::*;

const PLANT: &str = "[plant]\na = [[1, 1], [0, 1]]\nb = [0, 1]\n";

#[test]
fn a_mistake_gives_file_line_and_what_was_expected() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = |rest: &str| ("run", format!("{PLANT}{rest}"));
    let study = |rest: &str| ("montecarlo", format!("scenario = 'power-system'\n{rest}"));
    let cases: [(_, &[&str]); 19] = [
        (scenario("proces_noise = 1"), &["line 4", "did you mean `process_noise`"]),
        (scenario("sensor_noise = -1"), &["line 4", "0 or more"]),
        (scenario("[neocortx]"), &["line 4", "did you mean `neocortex`"]),
        (scenario("[clusterer]\nkind = 'modeart'"), &["line 5", "did you mean `mode-art`"]),
        (scenario("[cost]\nstate_weight = [1, 2, 3]"), &["line 5", "2"]),
        (scenario("modes = [{}, { b = [1, 2, 3] }]\nstay = 5"), &["line 4", "plant.modes.1.b"]),
        (scenario("[neocortex]\nsteps = 1000000000000"), &["line 5", "at most"]),
        (scenario("[striatum]"), &["line 4", "needs an [expert]"]),
        (scenario("[expert]\n[neocortex]\nkind = 'fixed'"), &["line 6", "can answer"]),
        (scenario("[reference]\ninitial = [1, 0]"), &["discount"]),
        (study("[grid]\nplant.noise = [1, 2]"), &["line 3", "unknown key `noise`"]),
        (study("[grid]\nplant.process_noise = 1"), &["line 3", "a list"]),
        (study("metrics = ['regert']"), &["line 2", "did you mean `regret`"]),
        (study("[draws]\nplant.process_noise = { log_uniform = [0, 1] }"), &["line 3", "low over 0"]),
        (scenario("modes = [{}, {}]\nstay = 1\n[neocortex]\nsteps = 1000000"), &["line 7", "longer stays"]),
        (study("[cases.a]\nseed = 1"), &["line 3", "`seed`"]),
        (study("cases.a.plant.process_noise = 1\ngrid.plant.process_noise = [2]"), &["line 2", "another way"]),
        (study("draws.plant.process_noise = { normal = [0.01, 0.01] }"), &["line 2", "0 or more"]),
        (study("trials = 1000000000000"), &["line 2", "at most"]),
    ];
    for ((command, text), expected) in cases {
        std::fs::write(folder.path().join("mine.toml"), &text).unwrap();
        let message = limbic(folder.path(), &format!("{command} mine.toml"), 2).1;
        assert_mentions(&message, &[&["mine.toml"], expected].concat());
    }
    assert_mentions(
        &limbic(folder.path(), "run power-system --set striatum.rate=1", 2).1,
        &["--set", "unknown key `rate`"],
    );
    assert_mentions(&limbic(folder.path(), "run power-sytem", 2).1, &["did you mean `power-system`"]);
}

#[test]
fn everything_that_ships_loads_and_what_is_shown_runs_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let shipped = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios");
    let mut checked = [0; 2];
    for (directory, is_study) in [(shipped.clone(), false), (shipped.join("studies"), true)] {
        for path in
            std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
        {
            let name = path.file_stem().unwrap().to_str().unwrap();
            assert_eq!(limbic(folder.path(), &format!("show {name}"), 0).0, std::fs::read_to_string(&path).unwrap());
            checked[usize::from(is_study)] += 1;
            if is_study {
                Study::load(&Loader::default(), name, &[]).unwrap();
            } else {
                assert_eq!(run(path.to_str().unwrap(), &[]).metrics, run(name, &[]).metrics);
            }
        }
    }
    assert!(checked.iter().all(|&files| files >= 8), "{checked:?}");
}
