//! Reading a role's table: its kind, the settings of that kind, and those that all its kinds share.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::actors::{Factory, KindInfo, NoSettings, Registry, Role, defaults};
use crate::files::{Document, InputError, Problem};

/// The tables that hold a role, each with that role's name.
pub(super) const TABLES: [(&str, &str); 7] = [
    ("plant", "plant"),
    ("new_plant", "plant"),
    ("expert", "expert"),
    ("hippocampus", "hippocampus"),
    ("neocortex", "neocortex"),
    ("striatum", "striatum"),
    ("clusterer", "clusterer"),
];

/// A role as a scenario has filled it.
pub(super) struct Chosen<R: ?Sized, S = NoSettings> {
    pub kind: &'static str,
    pub shared: S,
    pub build: Factory<R>,
}

impl<R: ?Sized, S: Clone> Clone for Chosen<R, S> {
    fn clone(&self) -> Self {
        Self { kind: self.kind, shared: self.shared.clone(), build: self.build.clone() }
    }
}

/// The kind that a table names, or the role's default.
pub(super) fn kind_of<'a>(
    registry: &'a Registry,
    document: &Document,
    table: &str,
    role: &str,
) -> Result<&'a KindInfo, InputError> {
    let (key, kinds) = (format!("{table}.kind"), || registry.kinds().filter(|info| info.role == role));
    let name: Option<String> = document.get(&key)?;
    kinds().find(|info| name.as_ref().is_none_or(|name| name == info.kind)).ok_or_else(|| {
        let known = kinds().map(|info| info.kind.to_owned()).collect();
        document.error_at(&key, Problem::Unknown { what: "kind", name: name.clone().unwrap_or_default(), known })
    })
}

impl<R: Role + ?Sized, S: Default + Serialize + DeserializeOwned> Chosen<R, S> {
    pub fn read(registry: &Registry, document: &Document, table: &str) -> Result<Self, InputError> {
        Self::of(registry, document, table, kind_of(registry, document, table, R::NAME)?)
    }

    /// The kind `info`, with the settings in `table`.
    pub fn of(registry: &Registry, document: &Document, table: &str, info: &KindInfo) -> Result<Self, InputError> {
        let given = document.get::<Option<Map<String, Value>>>(table)?.unwrap_or_default();

        let (mut own, mut shared) = (info.settings.clone(), defaults::<S>());
        for (name, value) in given.into_iter().filter(|(name, _)| name != "kind") {
            match own.get_mut(&name).or(shared.get_mut(&name)) {
                Some(setting) => *setting = value,
                None => {
                    let known =
                        ["kind".to_owned()].into_iter().chain(shared.keys().chain(own.keys()).cloned()).collect();
                    return Err(document.error_at(
                        &format!("{table}.{name}"),
                        format!("for the kind `{}`, {}", info.kind, Problem::Unknown { what: "key", name, known }),
                    ));
                }
            }
        }
        let build = registry.factory(info, document, table, &own.into())?;
        Ok(Self { kind: info.kind, shared: document.decode(table, &shared.into())?, build })
    }
}
