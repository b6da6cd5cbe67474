//! From a file and its overrides to a checked scenario.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::cast::facing;
use super::metric::Scorecard;
use super::roles::{Chosen, TABLES, kind_of};
use super::{InferenceRoles, Layout, Metric, SCENARIOS, Scenario};
use crate::actors::{Context, Inlined, METRIC, Registry, Streams};
use crate::files::{Document, InputError, MatrixSpec, Problem};

/// A scenario's tables, apart from the contents of the roles'.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    #[serde(rename = "description")]
    _description: String,
    pub seed: u64,
    plant: Option<IgnoredAny>,
    new_plant: Option<IgnoredAny>,
    pub cost: CostTable,
    pub reference: Option<ReferenceTable>,
    expert: Option<IgnoredAny>,
    hippocampus: Option<IgnoredAny>,
    neocortex: Option<IgnoredAny>,
    striatum: Option<IgnoredAny>,
    clusterer: Option<IgnoredAny>,
    pub transfer: Option<TransferTable>,
    metric: IndexMap<String, IgnoredAny>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CostTable {
    pub state_weight: Option<MatrixSpec>,
    pub input_weight: Option<MatrixSpec>,
    pub cross_weight: Option<MatrixSpec>,
    pub discount: Option<f64>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReferenceTable {
    pub dynamics: Option<MatrixSpec>,
    pub initial: Vec<f64>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TransferTable {
    pub change: f64,
}

/// A value for a dotted key of a scenario or study. It parses from `KEY=VALUE`, with the value in TOML or bare.
#[derive(Debug, Clone, PartialEq)]
pub struct Override {
    /// The key, such as `plant.process_noise`.
    pub key: String,
    /// Its value.
    pub value: Value,
    /// What an error in it is blamed on.
    pub origin: String,
}

impl Override {
    /// The setting that a command's `option` stands for.
    pub(crate) fn implied(option: &str, key: &str, value: impl serde::Serialize) -> Self {
        Self { key: key.to_owned(), value: serde_json::json!(value), origin: format!("`{option}=`") }
    }
}

impl std::str::FromStr for Override {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let (key, value) = text
            .split_once('=')
            .ok_or_else(|| InputError::new(text, "expected KEY=VALUE, such as plant.process_noise=0.01"))?;
        Ok(Self { key: key.trim().to_owned(), value: Document::parse_value(value), origin: "`set=`".to_owned() })
    }
}

impl std::fmt::Display for Override {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let value =
            toml::Value::try_from(&self.value).map_or_else(|_| self.value.to_string(), |value| value.to_string());
        write!(formatter, "{}={value}", self.key)
    }
}

/// What scenarios and studies may use.
#[derive(Clone, Default)]
pub struct Loader {
    /// The kinds.
    pub registry: Registry,
    /// Whether a `process` plant may run. A scenario from someone else could name any program.
    pub allow_process: bool,
}

impl Loader {
    /// Reads a scenario file, or else the built-in scenario of that name.
    pub fn scenario(&self, name: &str, overrides: &[Override]) -> Result<Scenario, InputError> {
        self.scenario_from(SCENARIOS.open(name, Some(Path::new("")))?, overrides)
    }

    /// Checks the scenario in a document. An override that changes a role's kind drops the document's settings for
    /// the old kind, which would mean something else or nothing to the new one.
    pub fn scenario_from(&self, mut document: Document, overrides: &[Override]) -> Result<Scenario, InputError> {
        apply(&self.registry, &mut document, overrides)?;
        let (scenario, inlined) = self.check(document)?;
        if inlined.is_empty() {
            return Ok(scenario);
        }
        // Files are read once: no trial reads them again, and a study's record stands without them.
        let mut document = scenario.document;
        for (key, numbers) in inlined {
            let origin = document.name().to_owned();
            document.set(&key, numbers, &origin)?;
        }
        Ok(self.check(document)?.0)
    }

    /// The registered metrics that apply to such a run.
    fn scorecard(&self, file: &File, layout: &Layout, context: &Context<'_>) -> Result<Scorecard, InputError> {
        let (registry, mut scorecard) = (&self.registry, Scorecard::default());
        if let Some(name) = file.metric.keys().find(|name| registry.metrics().all(|info| info.kind != *name)) {
            let known = registry.metrics().map(|info| info.kind.to_owned()).collect();
            let unknown = Problem::Unknown { what: METRIC, name: name.clone(), known };
            return Err(context.document.error_at(&format!("{METRIC}.{name}"), unknown));
        }
        for info in registry.metrics() {
            let table = &format!("{METRIC}.{}", info.kind);
            let chosen = Chosen::<dyn Metric>::of(registry, context.document, table, info)?;
            let metric = (chosen.build)(&Context { table, actor: info.kind, ..*context })?;
            if metric.applies(layout) {
                scorecard.add(info.kind, metric);
            }
        }
        Ok(scorecard)
    }

    /// Reads every role, and builds them once to see that they fit together.
    fn check(&self, document: Document) -> Result<(Scenario, Vec<(String, Value)>), InputError> {
        if document.find("scenario").is_some() {
            return Err(
                document.error_at("scenario", "this is a study and not a scenario; run it with `limbic montecarlo`")
            );
        }
        let (file, registry): (File, _) = (document.get("")?, &self.registry);
        if file.plant.is_none() {
            return Err(document
                .error_at("plant", "a scenario needs a [plant]; `limbic show power-system` prints one to start from"));
        }
        let inference = match file.expert {
            Some(_) => Some(InferenceRoles {
                expert: Chosen::read(registry, &document, "expert")?,
                hippocampus: Chosen::read(registry, &document, "hippocampus")?,
                striatum: Chosen::read(registry, &document, "striatum")?,
            }),
            None => match ["hippocampus", "striatum", "new_plant", "transfer"]
                .into_iter()
                .find(|table| document.find(table).is_some())
            {
                Some(table) => {
                    return Err(document.error_at(table, "this belongs to cost inference, which needs an [expert]"));
                }
                None => None,
            },
        };
        let mut scenario = Scenario {
            plant: Chosen::read(registry, &document, "plant")?,
            new_plant: file.new_plant.map(|_| Chosen::read(registry, &document, "new_plant")).transpose()?,
            neocortex: Chosen::read(registry, &document, "neocortex")?,
            clusterer: Chosen::read(registry, &document, "clusterer")?,
            inference,
            layout: Default::default(),
            scorecard: Default::default(),
            allow_process: self.allow_process,
            document,
            file,
        };
        let inlined = Inlined::default();
        let streams = Streams { seed: scenario.file.seed, replicate: 0 };
        let cast = scenario.cast(streams, &inlined)?;
        let (context, layout) = (facing(&*cast.stage.plant, &scenario.context(streams, &inlined)), cast.layout());
        (scenario.scorecard, scenario.layout) = (self.scorecard(&scenario.file, &layout, &context)?, layout);
        Ok((scenario, inlined.into_inner()))
    }
}

/// Lays the overrides over a document, in order.
pub(super) fn apply(registry: &Registry, document: &mut Document, overrides: &[Override]) -> Result<(), InputError> {
    for (index, Override { key, value, origin }) in overrides.iter().enumerate() {
        if let Some((table, role)) = TABLES.iter().find(|(table, _)| key.strip_prefix(table) == Some(".kind"))
            && let Ok(old) = kind_of(registry, document, table, role)
            && let Some(new) =
                registry.kinds().find(|new| new.role == *role && value == new.kind && new.kind != old.kind)
        {
            for name in old.settings.keys() {
                let key = format!("{table}.{name}");
                if !(new.settings.contains_key(name) && overrides[..index].iter().any(|earlier| earlier.key == key)) {
                    document.remove(&key);
                }
            }
        }
        // A table may take the place of a word, as a pattern does of `structure = "full"`.
        if let Some((setting, _)) =
            key.rsplit_once('.').filter(|(setting, _)| document.find(setting).is_some_and(Value::is_string))
        {
            document.remove(setting);
        }
        document.set(key, value.clone(), origin)?;
    }
    Ok(())
}

impl Scenario {
    /// Its own seed.
    pub fn seed(&self) -> u64 {
        self.file.seed
    }

    pub(super) fn names_a_clusterer(&self) -> bool {
        self.file.clusterer.is_some()
    }
}
