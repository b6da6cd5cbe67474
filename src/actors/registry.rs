//! The kinds that a scenario can name.

use std::any::Any;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Clusterer, Context, Expert, Hippocampus, Neocortex, Simulator, Striatum};
use crate::files::{Document, InputError};

/// One of the six roles or the metrics, named by its trait object, such as `dyn Clusterer`.
pub trait Role: 'static {
    /// The role's table in a scenario.
    const NAME: &'static str;

    /// The settings that all its kinds share, with their defaults.
    fn shared_settings() -> Map<String, Value> {
        Map::new()
    }
}

/// The role of the metrics, and their table in a scenario.
pub(crate) const METRIC: &str = "metric";

macro_rules! role {
    ($role:ident, $name:literal $(, $settings:ty)?) => {
        impl Role for dyn $role {
            const NAME: &'static str = $name;

            $(fn shared_settings() -> Map<String, Value> {
                defaults::<$settings>()
            })?
        }
    };
}

role!(Simulator, "plant", super::PlantSettings);
role!(Expert, "expert", super::ExpertSettings);
role!(Hippocampus, "hippocampus");
role!(Neocortex, "neocortex", super::NeocortexSettings);
role!(Striatum, "striatum", super::StriatumSettings);
role!(Clusterer, "clusterer");

pub(crate) fn defaults<S: Default + Serialize>() -> Map<String, Value> {
    match serde_json::to_value(S::default()) {
        Ok(Value::Object(settings)) => settings,
        _ => Map::new(),
    }
}

/// The settings of a kind that has none.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct NoSettings {}

/// A kind, as `limbic kinds` lists it.
#[derive(Debug, Clone, Serialize)]
pub struct KindInfo {
    /// Its role.
    pub role: &'static str,
    /// Its name.
    pub kind: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// Its own settings, with their defaults; null for none.
    pub settings: Map<String, Value>,
    /// The settings that it shares with the role's other kinds.
    pub shared_settings: Map<String, Value>,
}

/// A kind with its settings read, which builds one instance per run.
pub(crate) type Factory<R> = Arc<dyn Fn(&Context<'_>) -> Result<Box<R>, InputError> + Send + Sync>;
type Reader<R> = Box<dyn Fn(&Document, &str, &Value) -> Result<Factory<R>, InputError> + Send + Sync>;

/// The kinds of every role, and the metrics. The default holds the built-in ones; each role's first kind is its default.
#[derive(Clone)]
pub struct Registry {
    /// Beside each kind, its role's `Reader`.
    kinds: Arc<Vec<(KindInfo, Arc<dyn Any + Send + Sync>)>>,
}

impl Registry {
    /// The built-in kinds of the six roles, and no metric yet.
    pub(crate) fn of_roles() -> Self {
        let mut registry = Self { kinds: Arc::default() };
        super::plant::register(&mut registry);
        super::expert::register(&mut registry);
        super::hippocampus::register(&mut registry);
        super::neocortex::register(&mut registry);
        super::striatum::register(&mut registry);
        super::clusterer::register(&mut registry);
        registry
    }

    /// Adds a kind, or replaces the role's kind of that name. `S` holds its settings: a scenario's keys are laid over
    /// `S::default()`, and other keys are refused. `build` is called once per run.
    ///
    /// ```
    /// use limbic::actors::{Clusterer, NoSettings, Registry};
    /// use limbic::clustering::{Assignment, Filing, Transition};
    /// use limbic::runtime::Fault;
    ///
    /// struct BySign;
    /// impl Clusterer for BySign {
    ///     fn observe(&mut self, transition: &Transition) -> Result<Assignment, Fault> {
    ///         Ok(Assignment::certain((transition.state()[0] > 0.0).into(), Filing::Now))
    ///     }
    /// }
    ///
    /// let mut registry = Registry::default();
    /// registry.register::<dyn Clusterer, NoSettings>("by-sign", "splits on x1", |_, _| Ok(Box::new(BySign)));
    /// assert!(registry.kinds().any(|info| info.kind == "by-sign"));
    /// ```
    pub fn register<R, S>(
        &mut self,
        kind: &'static str,
        summary: &'static str,
        build: impl Fn(&S, &Context<'_>) -> Result<Box<R>, InputError> + Send + Sync + 'static,
    ) where
        R: Role + ?Sized,
        S: Default + Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        let build = Arc::new(build);
        let reader: Reader<R> = Box::new(move |document, table, values| {
            let (settings, build): (S, _) = (document.decode(table, values)?, build.clone());
            Ok(Arc::new(move |context| build(&settings, context)))
        });
        let info =
            KindInfo { role: R::NAME, kind, summary, settings: defaults::<S>(), shared_settings: R::shared_settings() };
        let kinds = Arc::make_mut(&mut self.kinds);
        match kinds.iter_mut().find(|(old, _)| (old.role, old.kind) == (R::NAME, kind)) {
            Some(old) => *old = (info, Arc::new(reader)),
            None => kinds.push((info, Arc::new(reader))),
        }
    }

    /// Every kind of the six roles, in the order of registration.
    pub fn kinds(&self) -> impl Iterator<Item = &KindInfo> {
        self.kinds.iter().map(|(info, _)| info).filter(|info| info.role != METRIC)
    }

    /// Every metric, likewise.
    pub fn metrics(&self) -> impl Iterator<Item = &KindInfo> {
        self.kinds.iter().map(|(info, _)| info).filter(|info| info.role == METRIC)
    }

    /// Reads a kind's own settings, which stand in `table` of the document.
    pub(crate) fn factory<R: Role + ?Sized>(
        &self,
        kind: &KindInfo,
        document: &Document,
        table: &str,
        settings: &Value,
    ) -> Result<Factory<R>, InputError> {
        let reader = self
            .kinds
            .iter()
            .filter(|(info, _)| info.kind == kind.kind)
            .find_map(|(_, reader)| reader.downcast_ref::<Reader<R>>());
        reader.expect("the kind came from this registry, for this role")(document, table, settings)
    }
}
