//! Lyapunov equations by doubling.

use smallvec::SmallVec;

use super::Domain;
use crate::linalg::{LinalgError, Matrix, axpy, by_order, vectorised};

/// Solves P = F'P·F + Q, or F'P + P·F + Q = 0 in continuous time, for one stable F and any number of Q.
///
/// ```
/// use limbic::control::{Domain, Lyapunov};
/// use limbic::linalg::Matrix;
///
/// let halving = Lyapunov::new(&Matrix::from([[0.5]]), Domain::Discrete).expect("0.5 is stable");
/// assert!((halving.solve(&Matrix::from([[3.0]]))[(0, 0)] - 4.0).abs() < 1e-14);
/// assert!(Lyapunov::new(&Matrix::from([[0.5]]), Domain::Continuous).is_none());
/// ```
#[derive(Debug, Clone)]
pub struct Lyapunov {
    /// F, F², F⁴, … until they vanish, which also proves that F is stable.
    powers: SmallVec<[Matrix; 16]>,
    /// In continuous time, the M with which M'Q·M is the weight of the equivalent discrete equation.
    transform: Option<Matrix>,
}

impl Lyapunov {
    /// Prepares to solve; `None` if F is not stable, so that the sum or integral behind the equation diverges.
    pub fn new(f: &Matrix, domain: Domain) -> Option<Self> {
        let (mut power, transform) = match domain {
            Domain::Discrete => (f.clone(), None),
            Domain::Continuous => cayley(f).map(|(f, m)| (f, Some(m))).ok()?,
        };
        let mut powers = SmallVec::new();
        while powers.len() < 48 {
            match power.norm() {
                // Well past √ε, because the norm understates entries of states in small units.
                ..1e-12 => return Some(Self { powers, transform }),
                ..1e100 => {
                    let square = &power * &power;
                    powers.push(std::mem::replace(&mut power, square));
                }
                _ => break,
            }
        }
        None
    }

    /// P for a symmetric Q.
    pub fn solve(&self, q: &Matrix) -> Matrix {
        let start = self.transform.as_ref().map_or_else(|| q.clone(), |m| q.congruence(m));
        by_order!(start.rows(), |n| {
            let mut p = start.sized(n, n);
            for f in &self.powers {
                p = p.congruence(&f.sized(n, n)) + p;
            }
            p.symmetrised().to_matrix()
        })
    }

    /// Row k holds left·P·right, flattened, for the Q whose only entry is a 1 at (k, k). It sums the series for P
    /// term by term, in which each Q needs only row k of Fᵗ. `None` if F decays too slowly for that to beat n solves.
    pub(crate) fn unit_responses(&self, left: &Matrix, right: &Matrix) -> Option<Matrix> {
        let (f, (m, n), doublings) = (self.powers.first()?, left.shape(), self.powers.len());
        if 1_u64 << doublings > (n * doublings) as u64 {
            return None;
        }
        let mut term = left.t().beside(right);
        if let Some(transform) = &self.transform {
            term = transform * term;
        }
        let mut responses = Matrix::zeros(n, m * right.cols());
        for _ in 0..1_u64 << doublings {
            vectorised(
                #[inline(always)]
                || {
                    for k in 0..n {
                        let (factors, row) = term.row(k).split_at(m);
                        for (response, &factor) in responses.row_mut(k).chunks_exact_mut(row.len()).zip(factors) {
                            axpy(response, factor, row);
                        }
                    }
                },
            );
            term = f * term;
        }
        Some(responses)
    }

    /// The solver for F'.
    pub(crate) fn adjoint(&self) -> Self {
        Self { powers: self.powers.iter().map(Matrix::t).collect(), transform: self.transform.as_ref().map(Matrix::t) }
    }
}

/// (2μM − I, √(2μ)·M) with M = (μI − F)⁻¹ and μ the geometric mean of F's eigenvalues' moduli.
pub(super) fn cayley(f: &Matrix) -> Result<(Matrix, Matrix), LinalgError> {
    let mu = (f.log_abs_det() / f.rows() as f64).exp();
    let m = (-f.clone()).plus_identity(mu).inverse()?;
    Ok(((&m * (2.0 * mu)).plus_identity(-1.0), m * (2.0 * mu).sqrt()))
}
