//! Reading a study file.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::design::{Choices, Design, Group, Presentation, Study};
use super::draw::Draw;
use super::{MAX_GROUPS, MAX_TRIALS};
use crate::files::{Document, InputError, Problem};
use crate::scenario::{Loader, Override, SCENARIOS, STUDIES};

/// The column that names a group's case.
const CASE: &str = "case";
/// A study's keys that shape its groups, and its other keys.
const GROUP_KEYS: [&str; 5] = ["scenario", "set", "cases", "grid", "draws"];
const OTHER_KEYS: [&str; 5] = ["description", "trials", "seed", "metrics", "baseline"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    description: String,
    scenario: String,
    trials: Option<u64>,
    seed: Option<u64>,
    #[serde(default)]
    metrics: Vec<String>,
    #[serde(default)]
    set: Map<String, Value>,
    #[serde(default)]
    cases: IndexMap<String, Map<String, Value>>,
    #[serde(default)]
    grid: Map<String, Value>,
    #[serde(default)]
    draws: Map<String, Value>,
    #[serde(default)]
    baseline: Map<String, Value>,
}

/// A table's leaves under their dotted keys, so that `a.b = 1` and `"a.b" = 1` mean the same.
fn leaves<'a>(table: &'a Map<String, Value>, is_leaf: fn(&Map<String, Value>) -> bool) -> Vec<(String, &'a Value)> {
    let under = |(name, value): (&String, &'a Value)| match value {
        Value::Object(inner) if !is_leaf(inner) => {
            leaves(inner, is_leaf).into_iter().map(|(key, leaf)| (format!("{name}.{key}"), leaf)).collect()
        }
        leaf => vec![(name.clone(), leaf)],
    };
    table.iter().flat_map(under).collect()
}

/// An override of the scenario, blamed on its line in the study.
fn placed(study: &Document, table: &str, key: &str, value: &Value) -> Override {
    let InputError { origin, line, .. } = study.error_at(&format!("{table}.{key}"), "");
    Override {
        key: key.to_owned(),
        value: value.clone(),
        origin: line.map_or(origin.clone(), |line| format!("{origin}, line {line}")),
    }
}

fn overrides(study: &Document, table: &str, values: &Map<String, Value>) -> Vec<Override> {
    leaves(values, |_| false).into_iter().map(|(key, value)| placed(study, table, &key, value)).collect()
}

impl Study {
    /// Reads a study file, or else the built-in study of that name. A scenario in its place is a study of one group.
    /// An override of a key that studies do not have goes to the scenario.
    pub fn load(loader: &Loader, name: &str, given: &[Override]) -> Result<Self, InputError> {
        let is_file = Path::new(name).is_file();
        let mut document = match STUDIES.open(name, Some(Path::new(""))) {
            Ok(document) if document.find("plant").is_none() || document.find("scenario").is_some() => document,
            Err(error) if is_file || SCENARIOS.find(name).is_none() => return Err(error),
            _ => Document::from_value(name, serde_json::json!({ "scenario": name })),
        };
        let is_under =
            |given: &Override, keys: [&str; 5]| keys.contains(&given.key.split('.').next().unwrap_or_default());
        let is_own = |given: &&Override| is_under(given, GROUP_KEYS) || is_under(given, OTHER_KEYS);
        let (own, passed_on): (Vec<_>, Vec<_>) = given.iter().partition(is_own);
        own.iter().try_for_each(|given| document.set(&given.key, given.value.clone(), &given.origin))?;
        let file: File = document.get("")?;

        let base = SCENARIOS.open(&file.scenario, is_file.then(|| document.folder()));
        let base =
            base.map_err(
                |error| if error.line.is_some() { error } else { document.error_at("scenario", error.to_string()) },
            )?;
        let common = overrides(&document, "set", &file.set);
        let (keys, variants) = file.variants(&document)?;
        let draws = file.draws(&document)?;
        let in_a_case = |key: &str| variants.iter().flat_map(|variant| &variant.case).find(|case| case.key == key);
        let is_varied = |key: &String| keys.contains(key) || draws.contains_key(key) || in_a_case(key).is_some();
        if let Some(Override { key, origin, .. }) = passed_on.iter().find(|given| is_varied(&given.key)) {
            let remedy = format!("set it under `grid`, `cases` or `draws`, as in `grid.{key}=[…]`");
            return Err(InputError::new(origin, format!("the study varies `{key}` itself; {remedy}")));
        }
        if let Some(Override { key, origin, .. }) =
            keys.iter().chain(draws.keys()).map(String::as_str).chain(["seed"]).find_map(in_a_case)
        {
            return Err(InputError::new(
                origin,
                format!("a case can't set `{key}`, which the study varies in another way"),
            ));
        }

        let is_users = is_file || own.iter().any(|given| is_under(given, GROUP_KEYS));
        let is_built_in = !(is_file && (file.scenario == name || document.folder().join(&file.scenario).is_file()));
        let built_in = is_built_in.then(|| if is_users { base.name() } else { document.name() }.to_owned());
        let mut choices = Choices { built_in, groups: is_users, ..Choices::default() };

        let (mut groups, mut scenarios) = (Vec::new(), Vec::new());
        for Variant { values, case, grid } in variants {
            let all: Vec<_> =
                common.iter().cloned().chain(case).chain(grid).chain(passed_on.iter().copied().cloned()).collect();
            let chosen = &all[if is_users { 0 } else { all.len() - passed_on.len() }..];
            choices.keys.extend(chosen.iter().map(|given| given.key.clone()));
            let scenario = loader.scenario_from(base.clone(), &all)?;
            groups.push(Group { values, scenario: scenario.document().value().clone() });
            scenarios.push(scenario);
        }
        let mut metrics = Vec::new();
        for metric in scenarios.iter().flat_map(|scenario| scenario.metrics()) {
            metrics.extend((!metrics.contains(metric)).then(|| metric.clone()));
        }
        let design = Design { seed: file.seed.unwrap_or(scenarios[0].seed()), keys, groups, draws, metrics };
        let presentation = file.presentation(&document, &design)?;

        let replicates = file.trials.unwrap_or(100);
        if !(1..=MAX_TRIALS).contains(&replicates.saturating_mul(scenarios.len() as u64)) {
            return Err(
                document.error_at("trials", format!("expected 1 or more, and at most {MAX_TRIALS} over all groups"))
            );
        }
        let given = given.iter().filter(|given| given.key != "trials").cloned().collect();
        let study = Self { design, choices, presentation, replicates, scenarios, loader: loader.clone(), given };
        // A value that the scenario refuses would otherwise count as a failure of the method.
        for scenario in study.scenarios.iter().filter(|_| !study.design.draws.is_empty()) {
            for end in 0..2 {
                let extreme = |(key, draw): (&String, &Draw)| placed(&document, "draws", key, &draw.extreme(end));
                loader.scenario_from(
                    scenario.document().clone(),
                    &study.design.draws.iter().map(extreme).collect::<Vec<_>>(),
                )?;
            }
        }
        Ok(study)
    }
}

/// One case at one point of the grid.
#[derive(Clone, Default)]
struct Variant {
    values: Vec<Value>,
    case: Vec<Override>,
    grid: Vec<Override>,
}

impl File {
    fn variants(&self, document: &Document) -> Result<(Vec<String>, Vec<Variant>), InputError> {
        let case = |(name, values): (&String, _)| Variant {
            values: vec![name.as_str().into()],
            case: overrides(document, &format!("cases.{name}"), values),
            grid: Vec::new(),
        };
        let (mut keys, mut variants) = match self.cases.is_empty() {
            true => (Vec::new(), vec![Variant::default()]),
            false => (vec![CASE.to_owned()], self.cases.iter().map(case).collect()),
        };
        for (key, values) in leaves(&self.grid, |_| false) {
            let refuse = |problem: Problem| document.error_at(&format!("grid.{key}"), problem);
            let values = values
                .as_array()
                .filter(|values| !values.is_empty())
                .ok_or_else(|| refuse("expected a list of values to try".into()))?;
            if variants.len().saturating_mul(values.len()) > MAX_GROUPS {
                return Err(refuse(Problem::TooLarge { what: "groups", limit: MAX_GROUPS as u64 }));
            } else if key == "seed" || keys.contains(&key) {
                return Err(refuse("this key is varied already; `trials` sets the number of seeds".into()));
            }
            let blamed = placed(document, "grid", &key, &Value::Null);
            let extended = |(variant, value): (&Variant, &Value)| {
                let mut variant = variant.clone();
                variant.values.push(value.clone());
                variant.grid.push(Override { value: value.clone(), ..blamed.clone() });
                variant
            };
            variants = variants
                .iter()
                .flat_map(|variant| values.iter().map(move |value| (variant, value)))
                .map(extended)
                .collect();
            keys.push(key);
        }
        Ok((keys, variants))
    }

    fn draws(&self, document: &Document) -> Result<IndexMap<String, Draw>, InputError> {
        let read = |(key, value): (String, &Value)| {
            let place = format!("draws.{key}");
            let on_grid = leaves(&self.grid, |_| false).iter().any(|(varied, _)| *varied == key);
            match value.is_object().then(|| document.decode::<Draw>(&place, value)).transpose()? {
                _ if on_grid || key == "seed" => Err(document.error_at(&place, "this key is varied already")),
                Some(draw) if draw.is_valid() => Ok((key, draw)),
                _ => Err(document.error_at(&place, Draw::EXPECTED)),
            }
        };
        leaves(&self.draws, |table| !table.values().any(Value::is_object)).into_iter().map(read).collect()
    }

    fn presentation(&self, document: &Document, design: &Design) -> Result<Presentation, InputError> {
        let unknown = |place: String, what, name: String, known| {
            document.error_at(&place, Problem::Unknown { what, name, known })
        };
        let names: Vec<String> = design.metrics.iter().map(|metric| metric.name.to_string()).collect();
        if let Some(index) = self.metrics.iter().position(|name| !names.contains(name)) {
            return Err(unknown(format!("metrics.{index}"), "metric", self.metrics[index].clone(), names));
        }
        let mut baseline = Vec::new();
        for (key, value) in leaves(&self.baseline, |_| false) {
            let place = format!("baseline.{key}");
            let Some(column) = design.keys.iter().position(|varied| *varied == key) else {
                return Err(unknown(place, "varied key", key, design.keys.clone()));
            };
            let same =
                |other: &&Value| *other == value || other.as_f64().is_some_and(|number| Some(number) == value.as_f64());
            let found = design.groups.iter().map(|group| &group.values[column]).find(same);
            baseline.push((
                column,
                found
                    .ok_or_else(|| document.error_at(&place, "expected one of the values that the study tries"))?
                    .clone(),
            ));
        }
        Ok(Presentation {
            name: document.name().to_owned(),
            description: self.description.clone(),
            shown: if self.metrics.is_empty() { names.into_iter().take(3).collect() } else { self.metrics.clone() },
            baseline,
        })
    }
}
