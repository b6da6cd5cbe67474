//! TOML and JSON files as one kind of tree, with errors that point back into the text.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::{DeserializeOwned, DeserializeSeed};
use serde_json::Value;

use super::walk::{Build, FailAt};
use super::{InputError, MAX_NESTING, MatrixSpec, Problem, Shape, extension, open_text, read_limited};
use crate::linalg::Matrix;

/// The syntax of a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// TOML.
    Toml,
    /// JSON.
    Json,
}

impl Format {
    /// Runs `seed` over `text`. An error is its line and its message.
    fn walk<'de, S: DeserializeSeed<'de>>(self, text: &'de str, seed: S) -> Result<S::Value, (Option<usize>, String)> {
        match self {
            Self::Toml => {
                toml::Deserializer::parse(text).and_then(|parser| seed.deserialize(parser)).map_err(|error| {
                    let line =
                        error.span().map(|span| text.bytes().take(span.start).filter(|&b| b == b'\n').count() + 1);
                    (line, error.message().to_owned())
                })
            }
            Self::Json => {
                let mut parser = serde_json::Deserializer::from_str(text);
                let parsed = seed.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
                parsed.map_err(|error| {
                    (Some(error.line()), error.to_string().replace(&format!(" line {}", error.line()), ""))
                })
            }
        }
    }
}

/// A TOML or JSON file, and any overrides of its keys.
///
/// A dotted key names a place in it: `plant.modes.0.a`. The empty key is the whole document.
///
/// ```
/// use limbic::files::{Document, Format};
///
/// let document = Document::parse("run.toml", "[plant]\nnoise = 'loud'", Format::Toml)?;
/// let error = document.get::<f64>("plant.noise").unwrap_err();
/// assert_eq!(error.to_string(), r#"run.toml, line 2, `plant.noise`: expected a number, found string "loud""#);
/// # Ok::<(), limbic::files::InputError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Document {
    name: Arc<str>,
    folder: PathBuf,
    source: Option<(Arc<str>, Format)>,
    value: Value,
    /// Each overridden key with its origin, oldest first.
    overrides: Vec<(String, String)>,
}

impl Document {
    /// Reads a file: JSON if it starts with `{`, which no TOML can, or is named `.json`; else TOML.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let path = path.as_ref();
        let bytes =
            open_text(path).and_then(read_limited).map_err(|problem| InputError::new(path.display(), problem))?;
        let text = String::from_utf8_lossy(&bytes);
        let is_json = text.trim_start().starts_with('{') || extension(path) == "json";
        let document = Self::parse(&path.to_string_lossy(), &text, if is_json { Format::Json } else { Format::Toml })?;
        Ok(document.in_folder(path.parent().unwrap_or(path)))
    }

    /// Parses text; `name` stands for the file in errors.
    pub fn parse(name: &str, text: &str, format: Format) -> Result<Self, InputError> {
        let value = format.walk(text, Build::default()).map_err(|(line, reason)| {
            let format = if format == Format::Toml { "TOML" } else { "JSON" };
            InputError::new(name, Problem::Syntax { format, reason }).on_line(line)
        })?;
        Ok(Self { source: Some((text.into(), format)), ..Self::from_value(name, value) })
    }

    /// A document with no text behind it, so its errors have no line.
    pub fn from_value(name: &str, value: Value) -> Self {
        Self { name: name.into(), folder: PathBuf::new(), source: None, value, overrides: Vec::new() }
    }

    /// The document with relative paths taken from `folder`.
    pub fn in_folder(self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self }
    }

    /// A value as typed on a command line: a TOML value, or else the bare string.
    pub fn parse_value(text: &str) -> Value {
        let parser = toml::de::ValueDeserializer::parse(text.trim());
        parser.and_then(|parser| Build::default().deserialize(parser)).unwrap_or_else(|_| text.trim().into())
    }

    /// The file's name, as errors give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The folder that relative paths in the document start from.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The whole tree, overrides included.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The value at a dotted key, if there is one.
    pub fn find(&self, key: &str) -> Option<&Value> {
        let (_, value, rest) = follow(&self.value, key);
        rest.is_empty().then_some(value)
    }

    /// Overrides a key, and adds the tables that lead to it. Later errors at or under the key blame `origin`.
    pub fn set(&mut self, key: &str, value: Value, origin: &str) -> Result<(), InputError> {
        let refuse = |problem: Problem| InputError::new(origin, problem).for_key(key);
        let steps: Vec<&str> = key.split('.').collect();
        if steps.len() > MAX_NESTING {
            return Err(refuse(Problem::TooLarge { what: "levels of nesting", limit: MAX_NESTING as u64 }));
        }
        if steps.contains(&"") {
            return Err(refuse("expected a dotted key, such as plant.process_noise".into()));
        }
        let (mut place, mut first_new) = (&mut self.value, steps.len() - 1);
        for (depth, &step) in steps.iter().enumerate() {
            let parent = || steps[..depth].join(".");
            if place.is_null() {
                *place = Value::Object(Default::default());
            }
            place = match place {
                Value::Object(table) => table.entry(step).or_insert_with(|| {
                    first_new = first_new.min(depth);
                    Value::Null
                }),
                Value::Array(list) => {
                    let count = list.len();
                    step.parse().ok().and_then(|position: usize| list.get_mut(position)).ok_or_else(|| {
                        refuse(format!("`{}` is a list of {count}: expected a position in it, from 0", parent()).into())
                    })?
                }
                other => return Err(refuse(format!("`{}` is {other}, which has no keys", parent()).into())),
            };
        }
        *place = value;
        self.overrides.push((steps[..=first_new].join("."), origin.to_owned()));
        Ok(())
    }

    /// Takes a key out of its table, if it is there.
    pub fn remove(&mut self, key: &str) {
        let (steps, _, "") = follow(&self.value, key) else { return };
        let Some((last, parents)) = steps.split_last() else { return };
        let parent = parents.iter().try_fold(&mut self.value, |place, step| match place {
            Value::Array(list) => list.get_mut(step.parse::<usize>().ok()?),
            table => table.get_mut(step),
        });
        if let Some(Value::Object(table)) = parent {
            table.shift_remove(last);
        }
    }

    /// The value at a dotted key as a `T`. A key that is absent gives `None` for an `Option`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, InputError> {
        match self.find(key) {
            Some(value) => self.decode(key, value),
            None => T::deserialize(&Value::Null).map_err(|_| self.error_at(key, "this key is required, but missing")),
        }
    }

    /// Any value as a `T`, with errors placed as if it stood at `key`.
    pub fn decode<T: DeserializeOwned>(&self, key: &str, value: &Value) -> Result<T, InputError> {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let mut steps: Vec<String> = (!key.is_empty()).then(|| key.to_owned()).into_iter().collect();
            steps.extend(error.path().iter().map(|step| match step {
                serde_path_to_error::Segment::Seq { index } => index.to_string(),
                other => other.to_string(),
            }));
            let problem = reworded(&error.inner().to_string());
            // serde gives no path inside an enum that is tagged by one of its keys.
            if let Problem::Unknown { what: "key", name, .. } = &problem
                && steps.last() != Some(name)
            {
                steps.push(name.clone());
            }
            self.error_at(&steps.join("."), problem)
        })
    }

    /// The matrix that `spec` stands for, with errors placed at `key`.
    pub fn matrix(&self, key: &str, spec: &MatrixSpec, shape: Shape) -> Result<Matrix, InputError> {
        spec.resolve(shape, &self.folder).map_err(|error| self.error_at(key, error))
    }

    /// An error at a dotted key: on its line, or on that of the nearest table above it that exists.
    pub fn error_at(&self, key: &str, problem: impl Into<Problem>) -> InputError {
        let overridden = self.overrides.iter().rev().find(|(set, _)| below(key, set).is_some());
        if let Some((_, origin)) = overridden {
            return InputError::new(origin, problem).for_key(key);
        }
        let (steps, ..) = follow(&self.value, key);
        let line = self.source.as_ref().and_then(|(text, format)| format.walk(text, FailAt(&steps)).err()?.0);
        InputError::new(&self.name, problem).on_line(line).for_key(key)
    }
}

/// What is left of a dotted key after `prefix`.
fn below<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
    key.strip_prefix(prefix).and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') })
}

/// Goes as far along a dotted key as the tree allows: the steps taken, the value reached and the rest of the key.
/// A table's own keys may hold dots.
fn follow<'v, 'k>(mut value: &'v Value, mut key: &'k str) -> (Vec<String>, &'v Value, &'k str) {
    let mut steps = Vec::new();
    while !key.is_empty() {
        let (first, after) = key.split_once('.').unwrap_or((key, ""));
        let next = match value {
            Value::Object(table) => (table.iter())
                .filter_map(|(name, child)| Some((name.as_str(), child, below(key, name)?)))
                .max_by_key(|(name, ..)| name.len()),
            Value::Array(list) => first.parse().ok().and_then(|at: usize| Some((first, list.get(at)?, after))),
            _ => None,
        };
        let Some((step, child, rest)) = next else { break };
        steps.push(step.to_owned());
        (value, key) = (child, rest);
    }
    (steps, value, key)
}

/// serde's message in the words of someone who writes TOML and not Rust.
fn reworded(message: &str) -> Problem {
    for (opening, what) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((name, known)) = message.strip_prefix(opening).and_then(|rest| rest.split_once("`, ")) {
            let known = known.split('`').skip(1).step_by(2).map(str::to_owned).collect();
            return Problem::Unknown { what, name: name.to_owned(), known };
        }
    }
    if let Some(name) = message.strip_prefix("missing field ") {
        return format!("the key {name} is required, but missing").into();
    }
    let mismatch = message.strip_prefix("invalid type: ").or_else(|| message.strip_prefix("invalid value: "));
    let Some((found, expected)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return message.into();
    };
    let plain = |term| match term {
        "f64" => "a number",
        "usize" | "u64" | "u32" => "a whole number, 0 or more",
        "sequence" | "a sequence" => "a list",
        "map" | "a map" => "a table",
        _ if str::starts_with(term, "struct ") => "a table",
        _ => term,
    };
    format!("expected {}, found {}", plain(expected), plain(found)).into()
}
