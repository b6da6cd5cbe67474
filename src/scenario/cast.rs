//! One run's kinds, built for its seed, and the checks that they can work together.

use super::roles::Chosen;
use super::{InferenceRoles, Layout, MAX_STEPS, Scenario};
use crate::actors::{
    Clusterer, Context, Course, Expert, ExpertSettings, Hippocampus, Inlined, Neocortex, PlantSettings, Probe,
    ProbeShape, Protocol, Reference, Simulator, Single, Streams, StriatumActor,
};
use crate::clustering::KnownModel;
use crate::control::Cost;
use crate::files::{InputError, MatrixSpec, Shape};
use crate::linalg::Matrix;

const DEFAULT_STEPS: u64 = 100;
/// Bounds the memory for samples, and for the matrices that are kept per interval.
const MAX_NUMBERS: f64 = 4e8;
const MAX_INTERVALS: f64 = 100_000.0;

/// A plant, ready to run.
pub(super) struct Stage {
    pub name: &'static str,
    pub plant: Box<dyn Simulator>,
    pub settings: PlantSettings,
    pub course: Course,
    pub clusterer: Option<Box<dyn Clusterer>>,
}

/// The roles that infer a cost.
pub(super) struct InferenceCast {
    pub stage: Stage,
    pub expert: (Box<dyn Expert>, ExpertSettings),
    pub hippocampus: Box<dyn Hippocampus>,
    pub striatum: StriatumActor,
    pub transfer_change: Option<f64>,
}

pub(super) struct Cast {
    pub streams: Streams,
    /// The true cost: hidden from the learners if there is an expert.
    pub cost: Cost,
    pub stage: Stage,
    pub neocortex: Box<dyn Neocortex>,
    pub probe: Probe,
    pub inference: Option<InferenceCast>,
}

impl Cast {
    pub fn layout(&self) -> Layout {
        Layout {
            protocol: self.inference.as_ref().map(|inference| inference.striatum.protocol),
            modes: self.stage.plant.modes().len(),
            transfers: self.inference.as_ref().is_some_and(|inference| inference.transfer_change.is_some()),
            tracks: self.stage.course.reference.is_some(),
        }
    }
}

/// The context of the kinds that meet a plant.
pub(super) fn facing<'a>(plant: &'a dyn Simulator, context: &Context<'a>) -> Context<'a> {
    let ((states, inputs), outputs) = (plant.size(), plant.outputs());
    let (measures_state, outputs) = (outputs.is_none(), outputs.unwrap_or(states));
    Context { states, inputs, outputs, measures_state, designed: plant.modes(), ..*context }
}

impl Scenario {
    pub(super) fn context<'a>(&'a self, streams: Streams, inlined: &'a Inlined) -> Context<'a> {
        Context { allow_process: self.allow_process, ..Context::new(&self.document, inlined, streams) }
    }

    /// The plant that the neocortex controls, with its settings.
    pub(super) fn learning_plant(
        &self,
        streams: Streams,
        inlined: &Inlined,
    ) -> Result<(Box<dyn Simulator>, PlantSettings), InputError> {
        let table = if self.new_plant.is_some() { "new_plant" } else { "plant" };
        build_plant(
            self.new_plant.as_ref().unwrap_or(&self.plant),
            &Context { table, ..self.context(streams, inlined) },
        )
    }

    pub(super) fn cast(&self, streams: Streams, inlined: &Inlined) -> Result<Cast, InputError> {
        let (plant, settings) = self.learning_plant(streams, inlined)?;
        let (states, inputs) = plant.size();
        let context = facing(&*plant, &self.context(streams, inlined));
        let cost = self.cost(&Context { table: "cost", ..context })?;
        let reference = self.reference(&cost, &Context { table: "reference", ..context })?;
        let inference = self.inference.as_ref().map(|roles| self.inference_cast(roles, &cost, &context)).transpose()?;
        let has_rounds = inference.as_ref().is_some_and(|inference| inference.striatum.protocol == Protocol::Rounds);

        let (shared, context) = (&self.neocortex.shared, context.of("neocortex"));
        context.require(
            shared.nominal_noise.is_none_or(|noise| noise >= 0.0),
            "nominal_noise",
            "a standard deviation, 0 or more",
        )?;
        let nominal = shared
            .nominal
            .as_ref()
            .map(|spec| context.known_model("nominal", spec, shared.nominal_noise))
            .transpose()?;
        let can_start = |nominal: &KnownModel| nominal.gram(&Cost::identity(states, inputs)).is_some();
        context.require(nominal.as_ref().is_none_or(can_start), "nominal", "a model that can be stabilised")?;
        let context = Context {
            reference: reference.as_ref().map(|reference| &reference.dynamics),
            nominal: nominal.as_ref(),
            ..context
        };
        let mut neocortex = (self.neocortex.build)(&context)?;
        context.require_truth(neocortex.needs_truth())?;
        if has_rounds {
            context.require_critic(&mut *neocortex)?;
        }

        let size = shared.probe_size.unwrap_or(if shared.probe == ProbeShape::Adaptive { 1e-3 } else { 1.0 });
        context.require(size >= 0.0, "probe_size", "a number, 0 or more")?;
        let probe = Probe { shape: shared.probe, size, states, inputs, noise: context.noise("probe") };
        let course = Course { reference: reference.clone(), ..course(shared.trials, shared.steps, &*plant, &context)? };
        let clusterer = Some(self.clusterer("clusterer", has_rounds, &context)?);
        Ok(Cast {
            streams,
            cost,
            stage: Stage { name: "plant", plant, settings, course, clusterer },
            neocortex,
            probe,
            inference,
        })
    }

    fn inference_cast(
        &self,
        roles: &InferenceRoles,
        cost: &Cost,
        context: &Context<'_>,
    ) -> Result<InferenceCast, InputError> {
        let name = "expert's plant";
        let (plant, settings) = build_plant(&self.plant, &Context { actor: name, ..*context })?;
        let expected = format!("the expert's plant's {} states and {} inputs", plant.size().0, plant.size().1);
        Context { table: "new_plant", ..*context }.require(
            plant.size() == (context.states, context.inputs),
            "kind",
            &expected,
        )?;
        let protocol =
            if plant.is_constant() && self.new_plant.is_none() { Protocol::Rounds } else { Protocol::OneFit };
        let surroundings = facing(&*plant, context);
        let role = |table| surroundings.of(table);

        let (shared, context) = (&roles.expert.shared, role("expert"));
        context.require(shared.motor_noise >= 0.0, "motor_noise", "a standard deviation, 0 or more")?;
        let expert = (roles.expert.build)(&context)?;
        context.require_truth(expert.needs_truth())?;
        let course = course(shared.trials, shared.steps, &*plant, &context)?;

        let context = role("striatum");
        let striatum = (roles.striatum.build)(&context)?;
        let expected = "`constrained`: this kind needs a plant with one mode, and no [new_plant]";
        context.require(protocol == Protocol::Rounds || !striatum.needs_policy(), "kind", expected)?;
        let common = &roles.striatum.shared;
        let striatum = StriatumActor::new(striatum, protocol, common.start(cost, &context)?, common.max_rounds);

        let transfer_change = self.file.transfer.as_ref().map(|transfer| transfer.change);
        let possible = transfer_change
            .is_none_or(|change| change >= 0.0 && protocol == Protocol::Rounds && !plant.modes().is_empty());
        role("transfer").require(
            possible,
            "change",
            "a share of 0 or more, a linear plant with one mode, and no [new_plant]",
        )?;
        let (hippocampus, clusterer) = (
            (roles.hippocampus.build)(&role("hippocampus"))?,
            Some(self.clusterer("expert's clusterer", plant.is_constant(), &context)?),
        );
        Ok(InferenceCast {
            stage: Stage { name, plant, settings, course, clusterer },
            expert: (expert, shared.clone()),
            hippocampus,
            striatum,
            transfer_change,
        })
    }

    /// Cost inference on a plant with one mode has nothing to cluster, unless the scenario asks for it.
    fn clusterer(
        &self,
        actor: &'static str,
        needless: bool,
        context: &Context<'_>,
    ) -> Result<Box<dyn Clusterer>, InputError> {
        if needless && !self.names_a_clusterer() {
            return Ok(Box::new(Single));
        }
        let context = Context { table: "clusterer", actor, ..*context };
        let clusterer = (self.clusterer.build)(&context)?;
        context.require_truth(clusterer.needs_truth())?;
        Ok(clusterer)
    }

    fn cost(&self, context: &Context<'_>) -> Result<Cost, InputError> {
        let (table, n, m) = (&self.file.cost, context.states, context.inputs);
        let matrix = |key, spec: &Option<MatrixSpec>, shape| {
            spec.as_ref().map(|spec| context.matrix(key, spec, shape)).transpose()
        };
        let cost = Cost {
            state_weight: matrix("state_weight", &table.state_weight, Shape::Weight(n))?
                .unwrap_or_else(|| Matrix::identity(n)),
            input_weight: matrix("input_weight", &table.input_weight, Shape::Weight(m))?
                .unwrap_or_else(|| Matrix::identity(m)),
            cross_weight: matrix("cross_weight", &table.cross_weight, Shape::Exact(n, m))?,
            discount: table.discount.unwrap_or(1.0),
        };
        context.require(
            cost.state_weight.is_positive_semidefinite(),
            "state_weight",
            "a positive semidefinite weight",
        )?;
        context.require(cost.input_weight.is_positive_definite(), "input_weight", "a positive definite weight")?;
        context.require(
            cost.joint_weight().is_positive_semidefinite(),
            "cross_weight",
            "a weight that leaves the cost positive semidefinite",
        )?;
        context.require(cost.discount > 0.0 && cost.discount <= 1.0, "discount", "a number over 0, and at most 1")?;
        Ok(cost)
    }

    fn reference(&self, cost: &Cost, context: &Context<'_>) -> Result<Option<Reference>, InputError> {
        let (Some(table), n) = (&self.file.reference, context.states) else { return Ok(None) };
        context.require(
            self.inference.is_none() && cost.cross_weight.is_none(),
            "initial",
            "no [expert] and no cross weight with a reference",
        )?;
        context.require(table.initial.len() == n, "initial", &format!("a list of {n} numbers"))?;
        let dynamics =
            table.dynamics.as_ref().map(|spec| context.matrix("dynamics", spec, Shape::Exact(n, n))).transpose()?;
        let dynamics = dynamics.unwrap_or_else(|| Matrix::identity(n));
        let finite = (&dynamics * cost.discount.sqrt()).is_stable();
        Context { table: "cost", ..*context }.require(
            finite,
            "discount",
            "a discount under 1 that outweighs the reference's growth, or following it costs without bound",
        )?;
        Ok(Some(Reference { dynamics, initial: table.initial[..].into() }))
    }
}

fn build_plant(
    chosen: &Chosen<dyn Simulator, PlantSettings>,
    context: &Context<'_>,
) -> Result<(Box<dyn Simulator>, PlantSettings), InputError> {
    chosen.shared.check(context)?;
    Ok(((chosen.build)(context)?, chosen.shared.clone()))
}

fn course(trials: u64, steps: Option<u64>, plant: &dyn Simulator, context: &Context<'_>) -> Result<Course, InputError> {
    let trial_steps = steps.or(plant.scheduled_steps()).unwrap_or(DEFAULT_STEPS);
    context.require(trials > 0, "trials", "1 or more")?;
    let within = (1..=MAX_STEPS).contains(&trial_steps.saturating_mul(trials));
    context.require(within, "steps", &format!("1 step or more, and at most {MAX_STEPS} over all trials"))?;
    let (steps, (n, m)) = ((trials * trial_steps) as f64, plant.size());
    context.require(
        steps * (n + m) as f64 <= MAX_NUMBERS,
        "steps",
        &format!("at most {MAX_NUMBERS:e} ÷ (states + inputs) steps"),
    )?;
    let most = (MAX_NUMBERS / 20.0 / (n * (n + m)) as f64).clamp(1.0, MAX_INTERVALS).floor();
    context.require(
        steps / plant.mean_stay() <= most,
        "steps",
        &format!("fewer steps or longer stays: this plant can switch {most} times in a run"),
    )?;
    Ok(Course { trials, trial_steps, reference: None })
}
