//! Which variables of a saved workspace are a model's, and which only happen to share a name with one of its parts.

use serde_json::{Map, Value, json};

use super::as_typed;
use super::variable::{PAST_LIMIT, TOO_LARGE, Variable};
use crate::files::Problem;
use crate::files::error::listed;
use crate::files::model::KEYS;
use crate::linalg::Matrix;

/// The letters of MATLAB's and python-control's `lqr`. S is not among them: there it is the kernel, in SciPy N.
const LETTERS: [(&str, &str); 8] = [
    ("A", "a"),
    ("B", "b"),
    ("Q", "state_weight"),
    ("R", "input_weight"),
    ("N", "cross_weight"),
    ("K", "gain"),
    ("Ts", "dt"),
    ("ts", "dt"),
];

/// The key of a model file that a variable of this name may stand for.
pub(super) fn key_of(name: &str) -> Option<&'static str> {
    let letter = LETTERS.iter().find(|(letter, _)| *letter == name).map(|(_, key)| *key);
    letter.or_else(|| KEYS.into_iter().find(|&key| key == name && !["states", "inputs"].contains(&key)))
}

struct Workspace<'a>(&'a [(String, Variable)]);

impl Workspace<'_> {
    fn matrix(&self, name: &str) -> Option<Matrix> {
        self.0.iter().find(|(own, _)| own == name)?.1.matrix().ok()
    }

    /// The names of A and B, with the numbers of states and inputs, for each pair whose shapes make a plant. A larger
    /// plant comes first, and then one in capitals.
    fn plants(&self) -> Vec<([&'static str; 2], (usize, usize))> {
        let size = |[a, b]: [&str; 2]| match (self.matrix(a)?.shape(), self.matrix(b)?.shape()) {
            ((n, cols), (rows, m)) if n == cols && rows == n => Some((n, m)),
            ((n, cols), (1, length)) if n == cols && length == n => Some((n, 1)),
            _ => None,
        };
        let pairs = [["A", "B"], ["a", "b"], ["A", "b"], ["a", "B"]];
        let mut plants: Vec<_> = pairs.into_iter().filter_map(|pair| Some((pair, size(pair)?))).collect();
        plants.sort_by_key(|(_, (n, _))| std::cmp::Reverse(*n));
        plants
    }

    /// Whether a matrix under a name for `key` is something else: a friction `b`, a motor's constant `K`, a count `N`.
    fn is_unrelated(&self, name: &str, key: &str, matrix: &Matrix) -> bool {
        let (plants, entries) = (self.plants(), matrix.flat().len());
        let is_number = |name| self.matrix(name).is_some_and(|matrix| matrix.flat().len() == 1);
        match (key, plants.first()) {
            // Two whole plants of one size are left to clash.
            ("a" | "b", Some((pair, (n, _)))) => {
                let is_rival = |(other, (states, _)): &(_, (usize, _))| *other == ["a", "b"] && states == n && *n > 1;
                !pair.contains(&name) && !plants.iter().any(is_rival)
            }
            ("cross_weight", _) if name == "N" && entries == 1 => true,
            ("gain" | "cross_weight", Some((_, (n, m)))) if name != "cross_weight" && entries != n * m => {
                !(entries == 1 && n == m)
            }
            ("dt", _) => entries > 1 || (name != "Ts" && is_number("Ts")) || (name == "ts" && is_number("dt")),
            _ => false,
        }
    }
}

/// The variables under a model file's keys, and notes on what was skipped or assumed.
pub(super) fn keyed(variables: &[(String, Variable)]) -> Result<(Map<String, Value>, Vec<String>), Problem> {
    let workspace = Workspace(variables);
    let (mut table, mut skipped, mut renamed) = (Map::new(), Vec::new(), Vec::new());
    for (name, variable) in variables {
        let Some(key) = key_of(name) else {
            skipped.push(name.clone());
            continue;
        };
        let is_plant = ["a", "b"].contains(&key);
        let value = match (key, variable, variable.matrix()) {
            ("name" | "source", Variable::Text(text), _) => Ok(json!(text)),
            ("time", Variable::Text(text), _) if ["discrete", "continuous"].contains(&text.as_str()) => Ok(json!(text)),
            ("name" | "source" | "time", ..) => Err("not the model's"),
            (_, Variable::Array(array), _) if array.is_logical && !is_plant => Err("logical"),
            (.., Ok(matrix)) if workspace.is_unrelated(name, key, &matrix) => Err("not the model's"),
            (.., Ok(matrix)) if !matrix.is_finite() => return Err(format!("`{name}` holds NaN or an infinity").into()),
            (.., Ok(matrix)) => Ok(json!(as_typed(matrix))),
            (.., Err(TOO_LARGE)) if is_plant && workspace.plants().is_empty() => {
                return Err(format!("`{name}` is {PAST_LIMIT}").into());
            }
            // To go on without a weight that was meant would give the gain of another cost.
            (.., Err(what @ "complex")) if key.ends_with("_weight") && name != "N" => {
                return Err(format!("`{name}` is {what}; save it as a matrix of real numbers").into());
            }
            (.., Err(what)) => Err(what),
        };
        match value {
            Err(what) => skipped.push(format!("{name} ({what})")),
            Ok(value) => {
                if !name.eq_ignore_ascii_case(key) {
                    renamed.push(format!("{name} as {key}"));
                }
                if table.insert(key.to_owned(), value.clone()).is_some_and(|earlier| earlier != value) {
                    return Err(
                        format!("`{name}` and another variable both stand for `{key}`, and differ; keep one").into()
                    );
                }
            }
        }
    }
    // MATLAB and python-control mark continuous time by a step of 0, and MATLAB an unknown step by −1.
    if let Some(dt) = table.get("dt").and_then(Value::as_f64).filter(|&dt| dt == 0.0 || dt == -1.0) {
        table.remove("dt");
        table.entry("time").or_insert(if dt == 0.0 { "continuous" } else { "discrete" }.into());
    }
    let mut notes = Vec::new();
    if !skipped.is_empty() {
        notes.push(format!("skipped {}", listed(&skipped)));
    }
    if table.is_empty() {
        notes.push("expected the arrays A and B, or Q and R (from a MATLAB system: [A, B] = ssdata(sys))".into());
        return Err(notes.join("; ").into());
    }
    if !renamed.is_empty() {
        notes.push(format!("read {}", renamed.join(", ")));
    }
    if table.contains_key("a") && !table.contains_key("dt") && !table.contains_key("time") {
        notes.push("taken as discrete time; if it is continuous, save Ts = 0 with it".into());
    }
    Ok((table, notes))
}
