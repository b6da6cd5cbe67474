//! The compiled half of the Python package: conversions around `limbic::tasks`, and nothing else.

mod inputs;
mod outcome;

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use limbic::files::noting_opened;
use limbic::runtime::Cancel;
use limbic::tasks::TaskError;
use limbic::tasks::infer::Refusal;
use pyo3::prelude::*;

pyo3::import_exception!(limbic._errors, InputError);
pyo3::import_exception!(limbic._errors, NoAnswerError);

fn exception(error: TaskError) -> PyErr {
    match error {
        TaskError::NoAnswer(cause) => {
            let gain = cause.downcast_ref::<Refusal>().and_then(|refusal| refusal.gain.as_ref());
            let rows = gain.map(|gain| (0..gain.rows()).map(|i| gain.row(i).to_vec()).collect::<Vec<_>>());
            NoAnswerError::new_err((cause.to_string(), rows))
        }
        TaskError::BadInput(cause) => InputError::new_err(cause.to_string()),
        TaskError::Interrupted => pyo3::exceptions::PyKeyboardInterrupt::new_err(()),
    }
}

/// Runs `work` on a thread of its own, while this one lets go of the GIL and watches for Ctrl-C.
///
/// Work that heeds `cancel` is awaited, so that it has closed its files and children. Other work touches nothing
/// outside its own memory, and is left to run out.
fn interruptible<T: Send + 'static>(
    py: Python,
    cancel: Option<Cancel>,
    work: impl FnOnce() -> Result<T, TaskError> + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = channel();
    let worker = std::thread::Builder::new().spawn(move || drop(sender.send(noting_opened(work))))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Ok(result) => return result.map_err(exception),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(worker.join().expect_err("only a panic leaves no result"))
                }
            }
            if let Err(interrupt) = Python::attach(|py| py.check_signals()) {
                if let Some(cancel) = cancel {
                    cancel.cancel();
                    drop(worker.join());
                }
                return Err(interrupt);
            }
        }
    })
}

/// Runs `work` here if it `is_quick`, as a thread would then cost more than it gives, and else interruptibly.
fn without_gil<T: Send + 'static>(
    py: Python,
    is_quick: bool,
    work: impl FnOnce() -> Result<T, TaskError> + Send + 'static,
) -> PyResult<T> {
    if is_quick { py.detach(|| noting_opened(work)).map_err(exception) } else { interruptible(py, None, work) }
}

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use limbic::control::Domain;
    use limbic::files::{self, Document, InputError};
    use limbic::inverse::Structure;
    use limbic::runtime::{Cancel, Executor};
    use limbic::scenario::{Kinds, Loader, RunOptions};
    use limbic::study::StudyOptions;
    use limbic::tasks::infer::InferOptions;
    use limbic::tasks::learn::LearnOptions;
    use limbic::tasks::{self, simulate};
    use numpy::{PyArray2, ToPyArray};
    use pyo3::prelude::*;

    use crate::inputs::{Log, Source, decoded, overrides};
    #[pymodule_export]
    use crate::outcome::Outcome;
    use crate::{interruptible, without_gil};

    type Array<'py> = Bound<'py, PyArray2<f64>>;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Up to this many states a Riccati equation takes milliseconds.
    const QUICK_LQR: usize = 100;
    /// Up to this many states the cost behind a gain does.
    const QUICK_FIT: usize = 12;

    /// The items of a list that is written as on the command line.
    #[pyfunction]
    fn split_list(text: &str) -> Vec<String> {
        files::split_list(text)
    }

    /// The gain and the kernel come as arrays too: writing them as JSON takes longer than finding them.
    #[pyfunction]
    fn lqr(py: Python, model: Source, cost: Option<Source>) -> PyResult<(Outcome, Array, Array)> {
        let is_quick = model.size().is_some_and(|states| states <= QUICK_LQR);
        let (gain, kernel, outcome) = without_gil(py, is_quick, move || {
            let result = tasks::lqr::lqr(&model.model()?, cost.map(|cost| cost.cost()).transpose()?.as_ref())?;
            Ok((result.gain.clone(), result.kernel.clone(), Outcome::new(result, |result| &result.warnings)))
        })?;
        Ok((outcome, gain.view().to_pyarray(py), kernel.view().to_pyarray(py)))
    }

    fn kinds(set: &str) -> Result<Kinds, InputError> {
        Ok(Kinds { set: overrides(set)?, ..Kinds::default() })
    }

    /// The keyword arguments of `infer`.
    #[derive(serde::Deserialize)]
    struct InferSettings {
        structure: Structure,
        pattern: Vec<String>,
        expert: Option<Domain>,
        modes: bool,
        input_weight: Option<serde_json::Value>,
        discount: Option<f64>,
        delay: usize,
    }

    #[pyfunction]
    fn infer(py: Python, log: Option<Log>, model: Option<Source>, settings: String, set: String) -> PyResult<Outcome> {
        let is_quick = log.is_none()
            && set == "{}"
            && model.as_ref().and_then(Source::size).is_some_and(|states| states <= QUICK_FIT);
        without_gil(py, is_quick, move || {
            let InferSettings { structure, pattern, expert, modes, input_weight, discount, delay } =
                decoded("infer", &settings)?;
            let (model, log) = (model.map(|model| model.model()).transpose()?, log.map(Log::read).transpose()?);
            let (model, log) = (model.as_ref(), log.as_ref());
            let input_weight = input_weight.map(|value| files::input_weight(value, log, model)).transpose()?;
            let options = InferOptions { structure, pattern, expert, modes, input_weight, discount, delay };
            Ok(Outcome::new(kinds(&set)?.infer(log, model, &options)?, |result| &result.warnings))
        })
    }

    #[pyfunction]
    fn transfer(py: Python, cost: Source, model: Source) -> PyResult<Outcome> {
        interruptible(py, None, move || {
            let result = tasks::transfer::transfer(cost.cost()?, &model.model()?)?;
            Ok(Outcome::new(result, |result| &result.controller.warnings))
        })
    }

    #[pyfunction]
    fn learn(py: Python, log: Log, cost: Option<Source>, method: String, set: String) -> PyResult<Outcome> {
        interruptible(py, None, move || {
            let options = LearnOptions { method: Document::from_value("method", method.into()).get("")? };
            let cost = cost.map(|cost| cost.cost()).transpose()?;
            Ok(Outcome::new(kinds(&set)?.learn(&log.read()?, cost.as_ref(), &options)?, |result| &result.warnings))
        })
    }

    #[pyfunction]
    fn segment(py: Python, log: Log, set: String) -> PyResult<Outcome> {
        interruptible(py, None, move || Ok(Outcome::new(kinds(&set)?.segment(log.read()?)?, |result| &result.warnings)))
    }

    #[pyfunction]
    fn run(
        py: Python,
        scenario: String,
        settings: String,
        seed: Option<u64>,
        inline: bool,
        allow_process: bool,
        spill: Option<PathBuf>,
    ) -> PyResult<Outcome> {
        let executor = if inline { Executor::Inline } else { Executor::Tokio };
        let options = RunOptions { seed, executor, record: true, spill, ..RunOptions::default() };
        interruptible(py, Some(options.cancel.clone()), move || {
            let loader = Loader { allow_process, ..Loader::default() };
            let result = simulate::run(&loader, &scenario, &overrides(&settings)?, &options)?;
            Ok(Outcome::new(result, |result| &result.warnings))
        })
    }

    #[pyfunction]
    fn montecarlo(
        py: Python,
        study: String,
        settings: String,
        threads: usize,
        shard: String,
        out: PathBuf,
        allow_process: bool,
    ) -> PyResult<Outcome> {
        let cancel = Cancel::default();
        interruptible(py, Some(cancel.clone()), move || {
            let shard = shard.parse().map_err(|problem: String| InputError::new("shard", problem))?;
            let options = StudyOptions { threads, shard, out: Some(out), cancel };
            let loader = Loader { allow_process, ..Loader::default() };
            let result = simulate::montecarlo(&loader, &study, &overrides(&settings)?, &options, |_, _| {})?;
            Ok(Outcome::new(result, |result| &result.warnings))
        })
    }

    #[pyfunction]
    fn merge(py: Python, shards: Vec<PathBuf>, out: PathBuf) -> PyResult<Outcome> {
        let work =
            move || Ok(Outcome::new(simulate::merge(&Loader::default(), &shards, &out)?, |result| &result.warnings));
        // A merge writes files, so it is awaited.
        interruptible(py, Some(Cancel::default()), work)
    }

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| limbic::cli::run(arguments, Default::default()))
    }
}
