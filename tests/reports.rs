//! What the commands leave in `--out`, through the binary.

use std::fs;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const EXPERT: &str = "run power-system --set expert.motor_noise=0.2 --set expert.steps=300 --out expert";
const PLANT: &str = "a = [[1, 0.1], [0, 1]]\nb = [0.005, 0.1]\n";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_limbic"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command
    }

    fn attempt(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let output = self.attempt(arguments);
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    /// Checks that a report stands alone, is small, and holds these plots, each with data in it.
    #[track_caller]
    fn assert_report(&self, out: &str, plots: &str) {
        let page = self.read(&format!("{out}/report.html"));
        assert!(page.len() < 5_000_000, "{out}: {} bytes", page.len());
        assert!(["<script", " src=", " href=", "url("].iter().all(|reference| !page.contains(reference)), "{out}");
        for plot in plots.split(' ') {
            let svg = self.read(&format!("{out}/{plot}.svg"));
            assert!(page.contains(&svg) && svg.contains("#0072B2"), "{out}/{plot}");
        }
    }
}

#[test]
fn the_reports_of_inference() {
    let folder = Folder::new();
    folder.run(EXPERT);
    folder.assert_report("expert", "gain-error-by-iteration weights-by-iteration value-function transfer");
    folder.run("infer expert/demonstration.csv --out cost");
    folder.assert_report("cost", "weights input-1 gain poles");
    folder.run("learn expert/learning.csv --out learned");
    folder.assert_report("learned", "gain response poles");

    // The matrices that one command saved make a model for the next.
    folder.write("plant.toml", "a = 'learned/a.csv'\nb = 'learned/b.csv'");
    folder.run("transfer cost/result.json --model plant.toml --out moved");
    folder.assert_report("moved", "transfer poles gain response");
    folder.run("lqr plant.toml --out optimum");
    folder.assert_report("optimum", "response poles");
    let gain = |out: &str| folder.read(&format!("{out}/gain.csv")).split(',').next().unwrap().parse::<f64>().unwrap();
    assert!((gain("optimum") - gain("learned")).abs() < 1e-9);
}

#[test]
fn the_reports_of_switching_and_of_studies() {
    let folder = Folder::new();
    folder.run("run tracking --out tracking");
    folder.assert_report("tracking", "gain-error states inputs tracking modes responsibilities");
    folder.run("run mass-spring-damper --out switching");
    folder.run("segment switching/learning.csv --out segments");
    folder.assert_report("segments", "modes states inputs");
    folder.run("montecarlo ablation --trials 2 --out study");
    folder.assert_report("study", "success cost_ratio cost_ratio-difference");
    assert!(folder.read("study/report.html").contains("limbic replay study --trial"));
}

#[test]
fn a_diverged_run_fifty_states_and_a_million_steps() {
    let folder = Folder::new();
    let summary = folder.run("run mass-spring-damper --set neocortex.kind=fixed --out diverged");
    assert!(summary.starts_with("The run diverged at step"), "{summary}");
    folder.assert_report("diverged", "states gain-error");

    let plant = "[plant]\nrandom = { states = 50, inputs = 10, radius = [0.8, 0.9] }\nprocess_noise = 0.1\n";
    folder.write(
        "wide.toml",
        &format!("{plant}[neocortex]\nkind = 'oracle'\nsteps = 3000\n[clusterer]\nkind = 'single'"),
    );
    folder.run("run wide.toml --out wide");
    folder.assert_report("wide", "states inputs");

    let oracles = "--set neocortex.kind=oracle --set clusterer.kind=oracle --executor inline";
    folder.run(&format!("run mass-spring-damper --set neocortex.steps=1000000 {oracles} --out long"));
    folder.assert_report("long", "states modes responsibilities");
}

#[test]
fn names_that_look_like_code_stay_text() {
    let folder = Folder::new();
    folder.run(EXPERT);
    let names = "<script>alert(1)</script>,=1+1,x3,x4";
    folder.write("log.csv", &folder.read("expert/demonstration.csv").replacen("x1,x2,x3,x4", names, 1));
    folder.run(&format!("infer log.csv --states {names} --inputs u1 --out cost"));
    folder.assert_report("cost", "weights gain");
    for file in ["report.html", "weights.svg"].map(|name| folder.read(&format!("cost/{name}"))) {
        assert!(file.contains("&lt;script&gt;alert(1)") && file.contains("=1+1"));
    }
    for file in ["weights.csv", "gain_intervals.csv"].map(|name| folder.read(&format!("cost/{name}"))) {
        assert!(file.contains("\n'=1+1,") && !file.contains("\n=") && !file.contains(",="));
    }
}

#[test]
fn inputs_and_other_results_are_not_overwritten() {
    let folder = Folder::new();
    folder.write("plant.toml", PLANT);
    folder.write("cost.toml", "state_weight = 5");
    folder.run("lqr plant.toml --out first");
    let saved = folder.read("first/result.json");
    for arguments in ["lqr first/result.json --cost cost.toml --out first", "run power-system --out first"] {
        assert_eq!(folder.attempt(arguments).status.code(), Some(2), "{arguments}");
        assert_eq!(folder.read("first/result.json"), saved);
    }
    folder.write("indirect.toml", &format!("gain = 'first/gain.csv'\n{PLANT}"));
    let refusal = folder.attempt("lqr indirect.toml --cost cost.toml --out first");
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("gain.csv is an input"), "{refusal:?}");
    assert_eq!(folder.read("first/result.json"), saved);
    assert_eq!(folder.attempt("lqr plant.toml --out plant.toml").status.code(), Some(2));
    assert_eq!(folder.read("plant.toml"), PLANT);
}

#[test]
fn a_reader_that_has_left_is_no_error() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command("run power-system").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
