//! Why a log gives no trustworthy answer.

use crate::control::RiccatiError;
use crate::estimation::EstimationError;
use crate::inverse::InverseError;
use crate::linalg::{LinalgError, Matrix};
use crate::runtime::Stop;

/// Why samples give no trustworthy answer. It ends a run as `failed`, and is the cause inside the `NoAnswer` of `infer`
/// and `learn`.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{cause}{}", gain.as_ref().map_or(String::new(), describe))]
pub struct Refusal {
    /// What stands in the way.
    pub cause: Cause,
    /// The expert's gain, if it was measured before that.
    pub gain: Option<Matrix>,
}

fn describe(gain: &Matrix) -> String {
    let row = |a: usize| {
        let rounded = gain.row(a).iter().map(|entry| format!("{entry:.5e}").parse::<f64>().unwrap_or(*entry));
        format!("{:?}", rounded.collect::<Vec<_>>())
    };
    format!(". The measured gain (u = -K x) is K = [{}]", (0..gain.rows()).map(row).collect::<Vec<_>>().join(", "))
}

/// What stands in the way of an answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// This column never changes.
    #[error(
        "the column `{0}` is constant, so the log says nothing about it. Leave it out, or record a run in which it moves"
    )]
    ConstantColumn(String),
    /// This state adds nothing to those before it.
    #[error(
        "the state `{0}` duplicates the states before it, or is a linear combination of them. Leave it out, or \
         record runs in which it moves on its own, such as trials from different starts"
    )]
    DuplicatedState(String),
    /// The input does not follow the state.
    #[error(
        "no feedback law explains the input: {0}, as in an open-loop log. `limbic learn` gives a model and a controller from such a log"
    )]
    OpenLoop(&'static str),
    /// What the best linear law leaves of the input is not noise of any kind that can be corrected for.
    #[error(
        "no linear feedback law explains the input: what the best one leaves ({:.0}% of the input) follows the earlier \
         rows, in a way that neither white, correlated nor coloured sensor noise accounts for. The log may be \
         open-loop, or the expert may have a slow probe, a delay (see `delay=`), a filter (see `rate_filter=`), a state that is not named, or \
         several gains or modes (see `modes=auto`)",
        100.0 * .0
    )]
    NoLinearLaw(f64),
    /// No one law explains the input, because this many trials have different gains.
    #[error(
        "no one feedback law explains the input: the {0} trials do not share one gain. Infer each on its own, or use \
         `modes=auto` if the plant differs between them"
    )]
    DifferentTrials(usize),
    /// No cost explains the gain, and the log alone can't tell whether that is the expert's doing or the noise's.
    #[error(
        "no cost of this structure explains the gain on the identified plant. Either the expert is not optimal, or \
         the logger's noise, which both were corrected for, is correlated between sensors in a way that the log \
         can't show. Supply a model with `model=`, record with more excitation, or try `structure=full`"
    )]
    UnexplainedUnderNoise,
    /// This share of the rows is clipped, and sensor noise hides which rows would have been.
    #[error(
        "the input is at a limit in {:.0}% of the rows, and the logger's noise on the states blurs where that limit \
         begins, so leaving them out and keeping them both bias the gain. Record with less clipping, or choose a calmer \
         stretch with `from=` and `to=`",
        100.0 * .0
    )]
    HiddenClipping(f64),
    /// The input follows the state of this many steps before.
    #[error(
        "the expert reacts with a delay of about {0} steps: the input follows the state of that long before more \
         closely than the present one. If the expert predicts the state over the delay, give `delay={0}`. If the input is \
         only stamped after its state, give it as `lag(INPUT, -{0})`"
    )]
    Delay(usize),
    /// A delay was given, and the expert does not act on the state predicted over it.
    #[error(
        "no linear law on the state predicted over a delay of {0} steps explains the input. Check the delay and the \
         model; an expert who acts on the old state without predicting is not optimal for any cost"
    )]
    WrongDelay(usize),
    /// This input has no part of its own, or none whose effect shows.
    #[error(
        "too little excitation to identify the plant: `{0}` is pure feedback or nearly so, and the log does not show \
         what it does to the states. Record a log with a probe or more motor noise on the input, or, to infer a \
         cost, supply a model with `model=`"
    )]
    Unexcited(String),
    /// The states do not follow a linear plant with noise of any kind that can be corrected for.
    #[error(
        "no linear model explains the states: what the best one leaves follows the earlier rows. The plant may be \
         nonlinear, have a state that is not named, a slow disturbance, or several modes (see `modes=auto`). \
         Supply a model with `model=`"
    )]
    NoLinearModel,
    /// Plants that fit the log as well are not stabilised by the learned gain.
    #[error(
        "the log can't show that the learned gain is stabilising: it fails on {:.0}% of the plants that fit the data. \
         Record for longer or with more excitation; if the cost has a discount, use one nearer 1",
        100.0 * .0
    )]
    NotShownStable(f64),
    /// An actor stopped for a reason of its own.
    #[error("the {} {}: {}", .0.actor, .0.status.name(), .0.cause.trim_end_matches('.'))]
    Stopped(Stop),
    /// An estimator has no answer.
    #[error(transparent)]
    Estimation(#[from] EstimationError),
    /// A striatum's cost has no optimum.
    #[error("the inferred cost has no optimum on the expert's plant: {0}")]
    NoOptimum(#[from] RiccatiError),
    /// The cost fit has no answer.
    #[error(transparent)]
    Fit(#[from] InverseError),
}

impl Cause {
    pub(crate) fn with_gain(self, gain: &Matrix) -> Refusal {
        Refusal { cause: self, gain: Some(gain.clone()) }
    }
}

impl From<LinalgError> for Cause {
    fn from(error: LinalgError) -> Self {
        Self::Estimation(error.into())
    }
}

impl<C: Into<Cause>> From<C> for Refusal {
    fn from(cause: C) -> Self {
        Self { cause: cause.into(), gain: None }
    }
}
