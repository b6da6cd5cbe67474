use limbic::files::{CostFile, Document, Format, MatrixSpec, Model};
use limbic::tasks::lqr::lqr;
use serde_json::json;

use crate::models::model;
use crate::{assert_refused, reference_data};

const CART: &str = "a = [[0, 1], [0, 0]]\nb = [0, 1]\ntime = 'continuous'\n";

fn cost(text: &str) -> CostFile {
    CostFile::from_document(Document::parse("c.toml", text, Format::Toml).unwrap()).unwrap()
}

#[test]
fn a_continuous_model_without_a_step_stays_continuous() {
    let result = lqr(&model(CART).unwrap(), None).unwrap();
    assert!(result.gain.relative_error(&[[1.0, 3_f64.sqrt()]].into()) < 1e-12 && result.warnings.is_empty());
}

#[test]
fn a_result_serves_as_a_model_and_as_a_cost() {
    let first = lqr(&model(&format!("{CART}dt = 0.1")).unwrap(), Some(&cost("state_weight = [4, 1]"))).unwrap();
    let printed = Document::from_value("result.json", json!(first));
    assert_eq!(lqr(&Model::from_document(&printed).unwrap(), None).unwrap().gain, first.gain);
    let printed = CostFile::from_document(printed).unwrap();
    assert_eq!(lqr(&model(CART).unwrap(), Some(&printed)).unwrap().gain, first.gain);
    assert_refused(lqr(&model(&format!("{CART}dt = 0.2")).unwrap(), Some(&printed)), &["0.1", "0.2"]);
}

#[test]
fn a_cost_for_another_domain_or_order_is_refused() {
    let plant = model("a = [0.5, 0.6]\nb = [1, 1]\nstates = ['x', 'v']").unwrap();
    assert_refused(lqr(&plant, Some(&cost("state_weight = 1\ntime = 'continuous'"))), &["line 2", "continuous"]);
    assert_refused(lqr(&plant, Some(&cost("state_weight = 1\nstates = ['v', 'x']"))), &["line 2", "order"]);
}

#[test]
fn an_unstable_optimum_and_a_saddle_point_come_with_a_warning() {
    for (text, word) in [("a = 2\nb = 1\ndiscount = 0.1", "unstable"), ("a = 0.5\nb = 1\ninput_weight = -10", "saddle")]
    {
        assert!(lqr(&model(text).unwrap(), None).unwrap().warnings[0].contains(word));
    }
}

#[test]
#[ignore = "needs LIMBIC_REFERENCE_DATA"]
fn every_reference_case_is_solved_or_refused() {
    let paths = std::fs::read_dir(reference_data("riccati")).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = paths.filter(|path| !path.to_string_lossy().ends_with(".expected.json")).collect();
    assert!(cases.len() >= 20);
    for path in cases {
        let expected = Document::read(path.with_extension("expected.json")).unwrap();
        let outcome = lqr(&Model::read(&path).unwrap(), None);
        if let Some(reason) = expected.get::<Option<String>>("refuse").unwrap() {
            assert_eq!(outcome.as_ref().unwrap_err().exit_status(), 1);
            assert_refused(outcome, &[&reason]);
            continue;
        }
        let result = outcome.unwrap_or_else(|error| panic!("{path:?}: {error}"));
        for (key, found) in [("gain", &result.gain), ("kernel", &result.kernel)] {
            let MatrixSpec::Rows(truth) = expected.get(key).unwrap() else { panic!("{key} is a list of rows") };
            // One reference gain is zero up to 1e-32.
            let error = (found - &truth).norm() / truth.norm().max(1e-20);
            assert!(error <= expected.get("tolerance").unwrap(), "{path:?}: the {key} is off by {error:e}");
        }
        if let Some(warning) = expected.get::<Option<String>>("warn").unwrap() {
            assert!(result.warnings.iter().any(|given| given.contains(&warning)));
        }
    }
}
