//! The media, on a made-up result that holds what real ones can at their worst.

use std::fs;
use std::path::Path;

use serde::Serialize;

use super::page::{Describe, Page, Word};
use super::plot::{Axis, Interval, Mark, Plot, colour, thinned};
use super::table::Table;
use super::text::significant;
use super::{OutputError, Report, terminal};
use crate::linalg::Matrix;

#[derive(Serialize)]
struct Sample {
    command: &'static str,
    names: Vec<String>,
    values: Vec<f64>,
}

fn sample(names: &[&str], values: &[f64]) -> Sample {
    Sample { command: "lqr", names: names.iter().map(|&name| name.to_owned()).collect(), values: values.to_vec() }
}

impl Describe for Sample {
    fn page(&self) -> Page {
        let mut page = Page::new(self.command, format!("About {}.", self.names[0]), &self.names[..1]);
        let row = Matrix::from_fn(1, self.names.len(), |_, j| self.values[j]);
        page.table(Table::matrix("Gain", &row, &["u".to_owned()], &self.names).saved_as("gain"));
        let rows = self.names.iter().zip(&self.values).map(|(name, &value)| vec![name.as_str().into(), value.into()]);
        page.table(Table::new("Weights", ["state", "weight"], rows).saved_as("weights"));
        page.suggest("to go on", ["transfer".into(), Word::Saved("result.json"), self.names[0].as_str().into()]);
        page
    }

    fn plots(&self) -> Vec<Plot> {
        let lines = |name: String, y| {
            Plot::new(name, &self.names[0], Axis::count("step"), y).with_lines(
                &self.names,
                self.values.len(),
                |_, k| (k as f64, self.values[k]),
            )
        };
        let interval = Interval { row: 0.0, low: f64::NEG_INFINITY, value: self.values[0], high: f64::INFINITY };
        vec![
            lines(format!("lines-{}", self.names.len()), Axis::linear(&self.names[0])),
            lines("log".to_owned(), Axis::log("size")),
            Plot::new("rows", "Rows", Axis::linear("weight"), Axis::names("", self.names.clone())).with(
                "",
                colour(0),
                Mark::Intervals(vec![interval]),
            ),
        ]
    }
}

fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap()
}

#[test]
fn numbers_keep_their_significant_digits() {
    let cases = [(2.3414634, "2.341"), (-0.0, "0"), (0.99996, "1"), (1200.0, "1200"), (-1.5e-7, "-1.5e-7")];
    cases.into_iter().for_each(|(value, text)| assert_eq!(significant(value, 4), text));
}

#[test]
fn columns_line_up_at_the_decimal_point() {
    let summary = sample(&["angle", "角度"], &[-12.5, 0.125]).summary();
    assert!(summary.contains("  state   weight\n  angle  -12.5\n  角度     0.125\n"), "{summary}");
}

#[test]
fn users_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let result = sample(&["<script>alert(1)</script>", "=1+1", "\u{1b}[2J"], &[1.0, -2.0, 3.0]);
    result.save(folder.path(), &[]).unwrap();
    for name in ["report.html", "lines-3.svg", "rows.svg"] {
        let text = read(folder.path(), name);
        assert!(!text.contains("<script") && !text.contains('\u{1b}') && text.contains("&lt;script&gt;"), "{name}");
    }
    assert!(read(folder.path(), "weights.csv").contains("\n'=1+1,-2.0\n"));
    assert_eq!(read(folder.path(), "gain.csv"), "1.0,-2.0,3.0\n");

    let summary = terminal::render(&result.page(), Some(Path::new("-it's $HOME")), &[]);
    let command = shlex::split(summary.lines().last().unwrap()).unwrap();
    assert_eq!(command, ["limbic", "transfer", "./-it's $HOME/result.json", "<script>alert(1)</script>"]);
    assert!(!summary.contains('\u{1b}'));
}

#[test]
fn thinning_keeps_peaks_and_ends() {
    let line = thinned(1_000_000, |k| {
        (k as f64, [(123_457, 9.0), (123_458, -7.0)].iter().find(|p| p.0 == k).map_or(0.0, |p| p.1))
    });
    assert!(line.len() <= 1002 && line.is_sorted_by(|a, b| a.0 < b.0));
    [(0.0, 0.0), (123_457.0, 9.0), (123_458.0, -7.0), (999_999.0, 0.0)].iter().for_each(|p| assert!(line.contains(p)));
}

#[test]
fn any_numbers_are_drawn_inside_the_picture() {
    let awkward = [0.0, 1.0, 1.0 + 1e-15, 5e-324, -f64::MAX, f64::MAX, f64::INFINITY, f64::NAN];
    for (first, second) in awkward.into_iter().flat_map(|first| awkward.map(|second| (first, second))) {
        for svg in sample(&["x"], &[first, second]).plots().iter().map(Plot::svg) {
            let lists = svg.split("points=\"").skip(1).map(|rest| rest.split('"').next().unwrap());
            let mut coordinates = lists.flat_map(|list| list.split([',', ' '])).filter(|text| !text.is_empty());
            assert!(coordinates.clone().count() >= 6, "{first}, {second}: nothing is drawn");
            assert!(coordinates.all(|text| (1..1920).contains(&text.parse().unwrap())), "{first}, {second}");
            assert!(svg.matches("<text").count() >= 4, "{first}, {second}: the axes have no ticks");
        }
    }
}

#[test]
fn a_result_replaces_its_own_earlier_files_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let (first, second) = (sample(&["x"], &[1.0]), sample(&["x", "y"], &[1.0, 2.0]));

    fs::write(folder.join("weights.csv"), "mine").unwrap();
    assert!(matches!(first.save(folder, &[]), Err(OutputError::Occupied(_))));
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
    fs::rename(folder.join("weights.csv"), folder.join("mine.csv")).unwrap();

    first.save(folder, &[]).unwrap();
    let input = folder.join(".").join("result.json");
    assert!(matches!(second.save(folder, &[&input]), Err(OutputError::WouldReplaceInput(_))));
    let other = Sample { command: "infer", ..sample(&["x"], &[3.0]) };
    assert!(matches!(other.save(folder, &[]), Err(OutputError::OtherResult { .. })));

    fs::write(folder.join(".limbic-partial-a1B2c3"), "left by an interruption").unwrap();
    second.save(folder, &[]).unwrap();
    assert!(!folder.join(".limbic-partial-a1B2c3").exists());
    assert_eq!(read(folder, "gain.csv"), "1.0,2.0\n");
    assert!(!folder.join("lines-1.svg").exists());

    fs::write(folder.join("log.svg"), "retouched").unwrap();
    assert!(matches!(first.save(folder, &[]), Err(OutputError::Occupied(_))));
    assert_eq!([read(folder, "log.svg"), read(folder, "mine.csv")], ["retouched", "mine"]);
}
