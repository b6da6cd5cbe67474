//! The directions of the weights that the gains see, and those that they leave free.

use super::Optimum;
use super::problem::Problem;
use crate::control::{Cost, Plant};
use crate::estimation::{SIGNIFICANT, p_value};
use crate::linalg::{LinalgError, Matrix, Vector, axpy, graded_rows};

/// A direction whose singular value is under this share of the largest does not move the gains.
const FREE: f64 = 1e-9;
/// An estimated plant makes a free direction look seen, but never as well as this.
const SEEN: f64 = 0.05;

/// The Jacobian at a fit, split into what the gains see and what they do not.
pub(super) struct Split {
    /// Takes a row of weighted gain errors to the row of changes in θ.
    pub estimator: Matrix,
    /// The orthonormal columns that span the gain errors which θ can follow.
    pub reach: Matrix,
    /// One row per free direction, in θ.
    pub free: Matrix,
    /// Per parameter, whether a free direction moves it.
    pub loose: Vec<bool>,
}

impl Split {
    pub fn new(problem: &Problem, cost: &Cost, optima: &[Optimum], gains: &[&Matrix]) -> Result<Self, LinalgError> {
        let jacobian = problem.jacobian(&problem.state, optima);
        let (p, size) = (jacobian.cols(), jacobian.norm().max(1e-150));
        // Columns get unit length, but one of rounding errors must not be stretched into a direction that seems seen.
        let lengths = Vector::from_fn(p, |k| Matrix::column(&jacobian.col(k)).norm());
        let stretch = |k: usize| if lengths[k] > 1e-14 * size { lengths[k].recip() } else { size.recip() };
        let (values, right) = jacobian.scaled(|_| 1.0, stretch).singular()?;
        let seen = |rank: usize| right.block(0..rank, 0..p).scaled(|i| values[i].recip(), stretch);

        let mut rank = values.iter().filter(|&&value| value > FREE * values[0]).count();
        let mut threshold = 1e-7;
        // With as many weights as entries of the gains, a direction that is barely seen shows in the intervals.
        while jacobian.rows() > p && problem.has_estimated_plant() && rank > 0 && values[rank - 1] < SEEN * values[0] {
            let (weakest, others) = (seen(rank).block(rank - 1..rank, 0..p), jacobian.mul_t(&seen(rank - 1)));
            let effect = weakest.mul_t(&jacobian);
            let deviations = problem.effect_deviations(cost, optima, gains, weakest.flat(), &effect)?;
            if p_value(effect.flat(), &(&deviations - (&deviations * &others).mul_t(&others))) < SIGNIFICANT {
                break;
            }
            // The direction is then itself only estimated, and its small entries mean nothing.
            (rank, threshold) = (rank - 1, SEEN);
        }
        let (reach, free) = (jacobian.mul_t(&seen(rank)), right.block(rank..p, 0..p));
        Ok(Self {
            estimator: &reach * seen(rank),
            reach,
            loose: (0..p).map(|k| Matrix::column(&free.col(k)).norm() > threshold).collect(),
            // Rounding decides which orthonormal rows span a null space. Grading undoes that, unless columns tie in length.
            free: echelon(graded_rows(&free, p)).scaled(|_| 1.0, stretch),
        })
    }
}

impl Problem {
    fn has_estimated_plant(&self) -> bool {
        self.terms.iter().any(|term| !term.plant_deviations.is_empty())
    }

    /// Per block, how the plants' errors change `effect`, which is what `direction` does to the weighted gains.
    fn effect_deviations(
        &self,
        cost: &Cost,
        optima: &[Optimum],
        gains: &[&Matrix],
        direction: &[f64],
        effect: &Matrix,
    ) -> Result<Matrix, LinalgError> {
        const STEP: f64 = 1e-3;
        let (s, r) = direction.split_at(self.state.len());
        let (ds, dr) = (self.state.matrix(s), self.input.matrix(r));
        let mut deviations = Matrix::zeros(self.blocks(), effect.cols());
        for (index, term) in self.terms.iter().enumerate() {
            let first = index * term.gain.flat().len();
            for (b, change) in term.plant_deviations.iter().enumerate() {
                let plant = Plant::from_theta(&(term.plant.theta() + change * STEP));
                let gain = gains[index] + optima[index].along_plant(change) * STEP;
                let moved = Optimum::new(&plant, &gain, cost, None)?.along_cost(&ds, &dr);
                let row = &mut deviations.row_mut(b)[first..first + gain.flat().len()];
                axpy(row, STEP.recip(), term.weigh(&moved).flat());
                axpy(row, -STEP.recip(), &effect.flat()[first..]);
            }
        }
        Ok(deviations)
    }
}

/// The same span by rows that each have a positive entry to themselves, which people can read.
fn echelon(mut rows: Matrix) -> Matrix {
    for i in 0..rows.rows() {
        let row = Vector::from(rows.row(i));
        let pivot = (0..row.len()).max_by(|&a, &b| row[a].abs().total_cmp(&row[b].abs())).unwrap_or(0);
        if row[pivot] < 0.0 {
            rows.row_mut(i).iter_mut().for_each(|entry| *entry = -*entry);
        }
        for other in (0..rows.rows()).filter(|&other| other != i) {
            let factor = -rows[(other, pivot)] / row[pivot];
            axpy(rows.row_mut(other), factor, &row);
        }
    }
    rows
}
