//! Model files and cost files.

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;

use super::arrays::read_document;
use super::log::check_same_step;
use super::{Document, FORMAT_VERSION, InputError, Log, MatrixSpec, Problem, Shape};
use crate::control::{Cost, Domain, Plant};
use crate::inverse::InputWeight;
use crate::linalg::Matrix;

/// The keys of a model file. A cost file has the same, so that one file can serve as both.
pub(super) const KEYS: [&str; 13] = [
    "a",
    "b",
    "dt",
    "time",
    "name",
    "source",
    "gain",
    "state_weight",
    "input_weight",
    "cross_weight",
    "discount",
    "states",
    "inputs",
];

/// A plant as the user describes it, with whatever else the file holds.
///
/// ```
/// use limbic::files::{Document, Format, Model};
///
/// let text = "a = [[0, 1], [0, 0]]\nb = [0, 1]\ntime = 'continuous'\ndt = 0.5";
/// let model = Model::from_document(&Document::parse("cart.toml", text, Format::Toml)?)?;
/// assert!((model.sampled_plant()?.b[(0, 0)] - 0.125).abs() < 1e-14);
/// # Ok::<(), limbic::files::InputError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Model {
    /// The file, for messages.
    pub origin: String,
    /// What the file calls the plant.
    pub name: Option<String>,
    /// A and B as given: a continuous plant stays so here even if it has a step. See [`Model::sampled_plant`].
    pub plant: Plant,
    /// The time step.
    pub dt: Option<f64>,
    /// K, for u = −K·x.
    pub gain: Option<Matrix>,
    /// The parts of a cost that the file gives.
    pub weights: GivenCost,
    /// The states' names.
    pub states: Option<Vec<String>>,
    /// The inputs' names.
    pub inputs: Option<Vec<String>>,
    /// What the reader skipped or assumed.
    pub warnings: Vec<String>,
}

/// The parts of a cost that a file gives.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GivenCost {
    /// S.
    pub state_weight: Option<Matrix>,
    /// R.
    pub input_weight: Option<Matrix>,
    /// N.
    pub cross_weight: Option<Matrix>,
    /// γ.
    pub discount: Option<f64>,
}

impl GivenCost {
    /// The cost, with S = I, R = I and no discount where they are not given.
    pub fn cost(&self, states: usize, inputs: usize) -> Cost {
        Cost {
            state_weight: self.state_weight.clone().unwrap_or_else(|| Matrix::identity(states)),
            input_weight: self.input_weight.clone().unwrap_or_else(|| Matrix::identity(inputs)),
            cross_weight: self.cross_weight.clone(),
            discount: self.discount.unwrap_or(1.0),
        }
    }

    fn read(source: &Source, n: usize, m: usize) -> Result<Self, InputError> {
        let document = source.document;
        let discount: Option<f64> = document.get("discount")?;
        if let Some(discount) = discount.filter(|&discount| discount <= 0.0 || discount > 1.0) {
            return Err(document.error_at("discount", format!("expected a number in (0, 1], found {discount}")));
        }
        Ok(Self {
            state_weight: source.matrix("state_weight", Shape::Weight(n))?,
            input_weight: source.matrix("input_weight", Shape::Weight(m))?,
            cross_weight: source.matrix("cross_weight", Shape::Exact(n, m))?,
            discount,
        })
    }
}

impl Model {
    /// A plant and nothing else.
    pub fn new(plant: Plant) -> Self {
        Self {
            origin: "model".into(),
            name: None,
            plant,
            dt: None,
            gain: None,
            weights: GivenCost::default(),
            states: None,
            inputs: None,
            warnings: Vec::new(),
        }
    }

    /// Reads a JSON, TOML, MATLAB `.mat` or NumPy `.npz` file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let (document, warnings) = read_document(path.as_ref())?;
        match Self::from_document(&document) {
            Ok(model) => Ok(Self { warnings, ..model }),
            Err(error) if warnings.is_empty() => Err(error),
            Err(error) => {
                let problem = format!("{} ({})", error.problem, warnings.join("; "));
                Err(InputError { problem: Box::new(problem.into()), ..error })
            }
        }
    }

    /// The model in a document that someone typed, or that a command printed.
    pub fn from_document(document: &Document) -> Result<Self, InputError> {
        Self::from_parts(document, &[])
    }

    /// The model in a document, with `matrices` under their keys in place of its own. Matrices that are already in
    /// memory come in many times faster this way than through a document's tree.
    pub fn from_parts(document: &Document, matrices: &[(String, MatrixSpec)]) -> Result<Self, InputError> {
        check_keys(document)?;
        let source = Source { document, matrices };
        let (a, b) = (source.required("a")?, source.required("b")?);
        let shape = match (&*a, &*b) {
            (MatrixSpec::Scalar(_), MatrixSpec::Rows(b)) => Shape::Exact(b.rows(), b.rows()),
            (MatrixSpec::Scalar(_), MatrixSpec::List(b)) => Shape::Exact(b.len(), b.len()),
            _ => Shape::Square,
        };
        // B's size is checked first where A takes its own from it.
        if let Shape::Exact(n, _) = shape {
            document.matrix("b", &b, Shape::Input(n))?;
        }
        let a = document.matrix("a", &a, shape)?;
        let b = document.matrix("b", &b, Shape::Input(a.rows()))?;
        let (n, m) = b.shape();
        let domain = document.get::<Option<Domain>>("time")?.unwrap_or_default();
        // A continuous result's `dt` is its log's. Sampling at it would apply the continuous weights per step.
        let dt = step(document)?.filter(|_| domain == Domain::Discrete || document.find("format_version").is_none());
        Ok(Self {
            origin: document.name().to_owned(),
            name: document.get("name")?,
            plant: Plant { a, b, domain },
            dt,
            gain: source.matrix("gain", Shape::Exact(m, n))?,
            weights: GivenCost::read(&source, n, m)?,
            states: names(document, "states", n)?,
            inputs: names(document, "inputs", m)?,
            warnings: Vec::new(),
        })
    }

    /// The plant to control: a continuous one with a `dt` is sampled by zero-order hold, any other is as given.
    pub fn sampled_plant(&self) -> Result<Plant, InputError> {
        let Some(dt) = self.dt else { return Ok(self.plant.clone()) };
        self.plant.sampled(dt).map_err(|_| {
            InputError::new(&self.origin, format!("the plant overflows within a step of {dt}; use a shorter one"))
                .for_key("dt")
        })
    }
}

/// A cost file, before the size of its plant is known.
#[derive(Debug, Clone)]
pub struct CostFile {
    /// The whole file, for what else a result records.
    pub document: Document,
    /// The time domain that the cost is for, if the file says.
    pub time: Option<Domain>,
    /// The step that the cost is for, if the file says.
    pub dt: Option<f64>,
    /// What the reader skipped or assumed.
    pub warnings: Vec<String>,
}

impl CostFile {
    /// Reads a JSON, TOML, MATLAB `.mat` or NumPy `.npz` file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let (document, warnings) = read_document(path.as_ref())?;
        Ok(Self { warnings, ..Self::from_document(document)? })
    }

    /// The cost in a document that someone typed, or that a command printed.
    pub fn from_document(document: Document) -> Result<Self, InputError> {
        check_keys(&document)?;
        let keys = ["state_weight", "input_weight", "cross_weight", "discount"];
        if keys.iter().all(|key| document.find(key).is_none_or(Value::is_null)) {
            return Err(document.error_at("", format!("holds no cost: expected one of {}", keys.join(", "))));
        }
        let dt = step(&document)?;
        // As in a model file, a continuous plant with a step is controlled in discrete time.
        let stated: Option<Domain> = document.get("time")?;
        let is_typed_model = document.find("a").is_some() && document.find("format_version").is_none();
        let time = if dt.is_some() && (is_typed_model || stated.is_none()) { Some(Domain::Discrete) } else { stated };
        Ok(Self { document, time, dt, warnings: Vec::new() })
    }

    /// The weights for a plant of this size.
    pub fn weights(&self, states: usize, inputs: usize) -> Result<GivenCost, InputError> {
        GivenCost::read(&Source { document: &self.document, matrices: &[] }, states, inputs)
    }

    /// Refuses a plant whose time domain or step is not the one that the file records: the same weights would mean
    /// another cost there.
    pub fn check_time(&self, domain: Domain, dt: Option<f64>) -> Result<(), InputError> {
        let remedy = "Use a plant that matches, or put the weights alone in a cost file to use them as they are";
        let word = |domain| if domain == Domain::Discrete { "discrete" } else { "continuous" };
        if let Some(own) = self.time.filter(|&own| own != domain) {
            let problem = format!("the cost is for {} time, but the plant is {}. {remedy}", word(own), word(domain));
            return Err(self.document.error_at("time", problem));
        }
        match self.dt.zip(dt) {
            Some((own, dt)) if domain == Domain::Discrete => {
                check_same_step((own, "the cost's"), (dt, "the plant's"), remedy)
                    .map_err(|problem| self.document.error_at("dt", problem))
            }
            _ => Ok(()),
        }
    }

    /// The `count` names under `key` (`states` or `inputs`): the plant's own if it has any, else the file's.
    /// A name that both have must stand in the same place.
    pub fn names(&self, key: &str, own: Option<&[String]>, count: usize) -> Result<Option<Vec<String>>, InputError> {
        let recorded = names(&self.document, key, count)?;
        if let Some((recorded, own)) = recorded.as_ref().zip(own)
            && is_reordered(recorded, own)
        {
            let problem = format!("expected the plant's order ({}), found {}", own.join(", "), recorded.join(", "));
            return Err(self.document.error_at(key, problem));
        }
        Ok(own.map(<[String]>::to_vec).or(recorded))
    }

    /// What must be assumed to use the cost on a plant with this step and these states, where nothing can check it.
    pub(crate) fn assumptions(&self, dt: Option<f64>, states: Option<&[String]>) -> Vec<String> {
        let step = (self.time == Some(Domain::Discrete) && self.dt.is_some() != dt.is_some()).then(|| {
            "only one of the cost and the plant records a step, so they are taken to have the same. A log gets its step from --time or --dt".to_owned()
        });
        let renamed = states.and_then(|own| {
            let recorded = names(&self.document, "states", own.len()).ok()??;
            let differ = recorded.iter().zip(own).any(|(name, other)| !is_same_name(name, other));
            differ.then(|| {
                format!("the cost's states {} are taken to be {}, in that order", recorded.join(", "), own.join(", "))
            })
        });
        let rejected = (self.document.find("optimality.explained") == Some(&Value::Bool(false)))
            .then(|| "`infer` found that this cost does not explain the expert, so this gain need not act as the expert would".to_owned());
        step.into_iter().chain(renamed).chain(rejected).collect()
    }
}

fn is_same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// Whether a name of the first list stands in another place in the second. As for columns, letter case is ignored.
pub(crate) fn is_reordered(names: &[String], others: &[String]) -> bool {
    names.iter().zip(others).any(|(name, other)| {
        (name != other && others.contains(name))
            || (!is_same_name(name, other) && others.iter().any(|elsewhere| is_same_name(name, elsewhere)))
    })
}

/// The input weight for `infer` as people type it: a matrix, or `diagonal` or `full` for an unknown one.
pub fn input_weight(value: Value, log: Option<&Log>, model: Option<&Model>) -> Result<InputWeight, InputError> {
    let inputs = log.map(|log| log.inputs.len()).or(model.map(|model| model.plant.inputs())).unwrap_or(1);
    let document = Document::from_value("`input_weight=`", value);
    match document.value().as_str() {
        Some("diagonal") => Ok(InputWeight::Diagonal),
        Some("full") => Ok(InputWeight::Full),
        Some(text) if !Path::new(text).exists() => Err(document.error_at(
            "",
            format!("expected diagonal, full, a number, a list such as [1, 5] or a file, found `{text}`"),
        )),
        _ => document.matrix("", &document.get("")?, Shape::Weight(inputs)).map(InputWeight::Given),
    }
}

/// Refuses an unknown key in a file that was typed, and a newer format in one that a command printed.
fn check_keys(document: &Document) -> Result<(), InputError> {
    let Some(table) = document.value().as_object() else {
        return Err(document.error_at("", "expected a table of keys"));
    };
    match document.get::<Option<u32>>("format_version")? {
        Some(version) if version > FORMAT_VERSION => Err(document.error_at(
            "format_version",
            format!("format {version} is newer than this limbic reads ({FORMAT_VERSION}); upgrade limbic"),
        )),
        Some(_) => Ok(()),
        None => table.keys().find(|key| !KEYS.contains(&key.as_str())).map_or(Ok(()), |key| {
            let known = KEYS.map(String::from).into();
            Err(document.error_at(key, Problem::Unknown { what: "key", name: key.clone(), known }))
        }),
    }
}

/// Where a model's matrices come from.
struct Source<'a> {
    document: &'a Document,
    matrices: &'a [(String, MatrixSpec)],
}

impl Source<'_> {
    fn spec(&self, key: &str) -> Result<Option<Cow<'_, MatrixSpec>>, InputError> {
        let spec = match self.matrices.iter().find(|(name, _)| name == key) {
            Some((_, spec)) => Some(Cow::Borrowed(spec)),
            None => self.document.get::<Option<MatrixSpec>>(key)?.map(Cow::Owned),
        };
        let Some(path @ MatrixSpec::Path(_)) = spec.as_deref() else { return Ok(spec) };
        let inlined = path.inlined(self.document.folder()).map_err(|error| self.document.error_at(key, error))?;
        Ok(Some(Cow::Owned(inlined)))
    }

    fn required(&self, key: &str) -> Result<Cow<'_, MatrixSpec>, InputError> {
        self.spec(key)?.ok_or_else(|| {
            self.document.error_at(key, "a model needs the matrices `a` and `b`, but this one is missing")
        })
    }

    fn matrix(&self, key: &str, shape: Shape) -> Result<Option<Matrix>, InputError> {
        self.spec(key)?.map(|spec| self.document.matrix(key, &spec, shape)).transpose()
    }
}

fn step(document: &Document) -> Result<Option<f64>, InputError> {
    match document.get::<Option<f64>>("dt")? {
        Some(dt) if dt <= 0.0 => Err(document.error_at(
            "dt",
            format!(
                "expected a positive step, found {dt}. For continuous time, leave it out and set time = \"continuous\""
            ),
        )),
        dt => Ok(dt),
    }
}

fn names(document: &Document, key: &str, count: usize) -> Result<Option<Vec<String>>, InputError> {
    match document.get::<Option<Vec<String>>>(key)? {
        Some(names) if names.len() != count => {
            Err(document.error_at(key, format!("expected {count} names, found {}", names.len())))
        }
        names => Ok(names),
    }
}
