use limbic::files::{Document, Format, MAX_NESTING};
use serde::Deserialize;
use serde_json::json;

use crate::assert_refused;

#[derive(Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct Mode {
    steps: usize,
    noise: Option<f64>,
}

fn toml(text: &str) -> Document {
    Document::parse("s.toml", text, Format::Toml).unwrap()
}

#[test]
fn errors_point_to_the_line_in_both_formats() {
    let in_toml = toml("seed = 1\n[[plant.modes]]\nsteps = 3\n\n[[plant.modes]]\nsteps = 4\nnoize = 1\n");
    let text = "{\"plant\": {\"modes\": [\n{\"steps\": 3},\n{\n\"steps\": 4,\n\n\n\"noize\":\n1}]}}";
    for document in [in_toml, Document::parse("s.json", text, Format::Json).unwrap()] {
        assert_refused(document.get::<Vec<Mode>>("plant.modes"), &["line 7", "plant.modes.1.noize", "mean `noise`"]);
    }
}

#[test]
fn a_missing_key_is_placed_at_its_table() {
    assert_refused(toml("seed = 1\n\n[mode]\nnoise = 1").get::<Mode>("mode"), &["line 3", "`steps` is required"]);
}

#[test]
fn a_key_may_hold_dots() {
    let document = toml("[grid]\nother = 1\n'plant.noise' = [\n1,\n'x']");
    assert_refused(document.get::<Vec<f64>>("grid.plant.noise"), &["line 5", "expected a number"]);
}

#[test]
fn overrides_apply_and_take_the_blame() {
    let mut document = toml("[[modes]]\nsteps = 3\nnoise = 1");
    document.set("modes.0.steps", Document::parse_value("5"), "--set").unwrap();
    document.remove("modes.0.noise");
    assert_eq!(document.get::<Mode>("modes.0").unwrap(), Mode { steps: 5, noise: None });
    document.set("modes.0.noise", Document::parse_value("very loud"), "--set").unwrap();
    assert_refused(document.get::<Mode>("modes.0"), &["--set", "very loud"]);
    assert_refused(document.set("modes.1.steps", json!(1), "--set"), &["a list of 1"]);
    assert_refused(document.set("modes.0.steps.inner", json!(1), "--set"), &["has no keys"]);
}

#[test]
fn what_a_tree_would_lose_is_refused() {
    assert_refused(Document::parse("s", "{\"a\": 1,\n\"a\": 2}", Format::Json), &["line 2", "twice"]);
    assert_refused(Document::parse("s", "\na = nan", Format::Toml), &["line 2", "finite"]);
    let deep = format!("a = {}{}", "[".repeat(MAX_NESTING), "]".repeat(MAX_NESTING));
    assert_refused(Document::parse("s", &deep, Format::Toml), &["nesting"]);
    assert_refused(Document::parse("s", &"[".repeat(1_000_000), Format::Json), &["nesting"]);
}
