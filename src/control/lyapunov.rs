//! Lyapunov equations by doubling.

use smallvec::SmallVec;

use super::Domain;
use crate::linalg::{AsMatrix, Dense, Dim, LinalgError, Matrix, axpy, by_order};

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
    powers: SmallVec<Matrix, 16>,
    /// In continuous time, the M with which M'Q·M is the weight of the equivalent discrete equation.
    transform: Option<Matrix>,
}

impl Lyapunov {
    /// Prepares to solve; `None` if F is not stable, so that the sum or integral behind the equation diverges.
    pub fn new(f: &impl AsMatrix, domain: Domain) -> Option<Self> {
        let (start, transform) = match domain {
            Domain::Discrete => (f.as_matrix().into_owned(), None),
            Domain::Continuous => cayley(&f.as_matrix()).map(|(f, m)| (f, Some(m))).ok()?,
        };
        let mut powers = SmallVec::new();
        let is_stable = by_order!(start.rows(), |n| {
            let mut power = start.sized(n, n);
            while powers.len() < 48 {
                match power.norm() {
                    // Well past √ε, because the norm understates entries of states in small units.
                    ..1e-12 => return true,
                    ..1e100 => powers.push(power.to_matrix()),
                    _ => break,
                }
                power = &power * &power;
            }
            false
        });
        is_stable.then_some(Self { powers, transform })
    }

    /// P for a symmetric Q.
    pub fn solve(&self, q: &impl AsMatrix) -> Matrix {
        let q = &*q.as_matrix();
        by_order!(q.rows(), |n| self.solve_sized(q.sized(n, n), n).to_matrix())
    }

    /// The same, in code that is compiled for a size.
    #[inline(always)]
    pub(crate) fn solve_sized<N: Dim>(&self, mut p: Dense<N, N>, n: N) -> Dense<N, N> {
        if let Some(m) = &self.transform {
            p = p.congruence(&m.sized(n, n));
        }
        for f in &self.powers {
            p = p.congruence(&f.sized(n, n)) + p;
        }
        p.symmetrised()
    }

    /// One row per Q, with left·P·right flattened, where `right` is F or I. Each Q is sparse: its (i, j, value) set
    /// both (i, j) and (j, i). `None` if F decays too slowly for this to beat one solve per Q or per entry of a row.
    ///
    /// It sums the series P = Σ Fᵗ'Q·Fᵗ, in which an entry of Q needs only two rows of Fᵗ. The terms come in blocks
    /// that share their rows on the right, as Paterson and Stockmeyer evaluate a polynomial. The states must be scaled.
    pub(crate) fn responses(&self, left: &Matrix, right: &Matrix, each: &[Vec<(usize, usize, f64)>]) -> Option<Matrix> {
        // The terms after a power have the size of its square. The norm shows that size, as states are alike in scale.
        const NEGLIGIBLE: f64 = 1e-8;
        let ((m, n), doublings) = (left.shape(), self.powers.iter().take_while(|f| f.norm() > NEGLIGIBLE).count());
        let (terms, entries) = (2_f64.powi(doublings as i32), each.iter().flatten().count());
        let block = (terms * (each.len() * m) as f64 / n as f64).sqrt().min(64.0).min(terms).max(1.0);
        let per_term = (2 * entries * m * n + m * n * n) as f64 + (each.len() * m * n * n) as f64 / block;
        if terms * per_term > (each.len().min(m * n) * 2 * self.powers.len() * n.pow(3)) as f64 {
            return None;
        }
        let (short, leaps) = self.powers[..doublings].split_at(block.log2() as usize);
        let first_terms = |term: Matrix| {
            let term = self.transform.iter().fold(term, |term, transform| transform * term);
            short.iter().fold(term, |terms, power| terms.beside(&(power * &terms)))
        };
        let (mut lefts, rights, count) = (first_terms(left.t()), first_terms(right.clone()), 1 << short.len());
        let rights: Vec<Matrix> = (0..n).map(|j| Matrix::from_flat(count, n, rights.row(j))).collect();
        let block_sum = |lefts: &Matrix| {
            let mut sums = Matrix::zeros(each.len() * m, n);
            for (sum, q) in sums.flat_mut().chunks_exact_mut(m * n).zip(each) {
                for &(i, j, value) in q {
                    for &(i, j) in &[(i, j), (j, i)][..if i == j { 1 } else { 2 }] {
                        axpy(sum, value, Matrix::from_flat(count, m, lefts.row(i)).t_mul(&rights[j]).flat());
                    }
                }
            }
            sums
        };
        let mut sums = block_sum(&lefts);
        if let Some(leap) = leaps.first() {
            let mut power = leap.clone();
            while power.norm() > NEGLIGIBLE {
                lefts = leap * lefts;
                sums += &(block_sum(&lefts) * &power);
                power = power * leap;
            }
        }
        Some(Matrix::from_flat(each.len(), m * n, sums.flat()))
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
