//! The `process` plant: the protocol with another program. The runtime's port does the talking.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Response, Simulator};
use crate::actors::{Context, Noise};
use crate::control::MAX_STATES;
use crate::files::InputError;
use crate::linalg::Vector;
use crate::runtime::{Fault, Port};

const LONGEST_WAIT: f64 = 86_400.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Settings {
    command: Vec<String>,
    states: usize,
    inputs: usize,
    /// Seconds to wait for one reply.
    timeout: f64,
    dt: Option<f64>,
    /// Whether to send one input every `dt` seconds.
    real_time: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { command: Vec::new(), states: 0, inputs: 0, timeout: 10.0, dt: None, real_time: false }
    }
}

pub(super) struct Process {
    settings: Settings,
    port: Port,
    seeds: Noise,
}

impl Process {
    pub fn new(settings: &Settings, context: &Context<'_>) -> Result<Self, InputError> {
        context.require(!settings.command.is_empty(), "command", "a list: the program, then its arguments")?;
        if !context.allow_process {
            let command = &settings.command;
            return Err(context.error(
                "command",
                format!("this scenario runs the program {command:?}; if you trust it, pass `allow_process=`"),
            ));
        }
        for (key, count) in [("states", settings.states), ("inputs", settings.inputs)] {
            context.require((1..=MAX_STATES).contains(&count), key, &format!("a number from 1 to {MAX_STATES}"))?;
        }
        for (key, seconds) in [("timeout", settings.timeout), ("dt", settings.dt.unwrap_or(1.0))] {
            context.require(seconds > 0.0 && seconds <= LONGEST_WAIT, key, "seconds over 0, and at most a day")?;
        }
        context.require(!settings.real_time || settings.dt.is_some(), "real_time", "a `dt` to pace the steps by")?;
        let folder = context.document.folder();
        let port = Port {
            command: settings.command.clone(),
            directory: (!folder.as_os_str().is_empty()).then(|| folder.to_owned()),
            timeout: Duration::from_secs_f64(settings.timeout),
            period: settings.dt.filter(|_| settings.real_time).map(Duration::from_secs_f64),
        };
        Ok(Self { settings: settings.clone(), port, seeds: context.noise("seeds") })
    }
}

impl Simulator for Process {
    fn size(&self) -> (usize, usize) {
        (self.settings.states, self.settings.inputs)
    }

    fn reset(&mut self) -> Result<Response, Fault> {
        let seed = self.seeds.uniform(0.0, i32::MAX.into()) as u32;
        Ok(Response::Ask(json!({ "reset": true, "seed": seed }).to_string()))
    }

    fn advance(&mut self, _state: &[f64], input: &[f64]) -> Result<Response, Fault> {
        Ok(Response::Ask(json!({ "input": input }).to_string()))
    }

    fn dt(&self) -> Option<f64> {
        self.settings.dt
    }

    fn port(&self) -> Option<Port> {
        Some(self.port.clone())
    }

    fn read(&mut self, line: &str) -> Result<Vector, Fault> {
        #[derive(Deserialize)]
        struct Answer {
            state: Vec<f64>,
        }
        serde_json::from_str::<Answer>(line).map(|answer| answer.state.into()).map_err(|error| {
            let start: String = line.trim_end().chars().take(80).collect();
            Fault::failed(format!(r#"the program printed {start:?}, which is not {{"state": [numbers]}}: {error}"#))
        })
    }
}
