//! Structure-preserving doubling: the unverified core of the Riccati solver.

use super::{Domain, Plant};
use crate::linalg::{Dense, Dim, Dims, Matrix, Size, by_order, by_size};

/// The limit of the Riccati recursion from P = 0 for the weights S, R and N, or `None` if it has none.
pub(super) fn limit(plant: &Plant, s: &Matrix, r: &Matrix, cross: Option<&Matrix>) -> Option<Matrix> {
    let g = by_size!(plant.b.shape(), |size| {
        let Dims { n, m, .. } = size.dims();
        let b = plant.b.sized(n, m);
        Some((&b * r.sized(m, m).solve(&b.t()).ok()?).to_matrix())
    })?;
    let (a, s) = match cross {
        None => (plant.a.clone(), s.clone()),
        Some(cross) => {
            let feedforward = r.solve(&cross.t()).ok()?;
            (plant.closed_loop(&feedforward), s - cross * feedforward)
        }
    };
    let (f, g, p) = if plant.domain == Domain::Discrete { (a, g, s) } else { cayley(&a, &g, &s)? };
    by_order!(f.rows(), |n| double(f.sized(n, n), g.sized(n, n), p.sized(n, n)))
}

/// Each pass doubles the horizon: with W = I + G·P, P ← P + F'P·W⁻¹F, G ← G + F·W⁻¹G·F', F ← F·W⁻¹F.
#[inline(always)]
fn double<N: Dim>(mut f: Dense<N, N>, mut g: Dense<N, N>, mut p: Dense<N, N>) -> Option<Matrix> {
    let n = f.rows();
    for _ in 0..60 {
        let (mut damped, mut spread) = (f.clone(), g.clone());
        (&g * &p).plus_identity(1.0).solve_in_place([&mut damped, &mut spread]).ok()?;
        let increment = f.t_mul(&(&p * &damped));
        p += &increment;
        let next = &f * damped;
        // Convergence is quadratic, so what remains is the square of these bounds. Comparing each state with itself
        // keeps the test free of units; the bound on F guards against a slow mode that has barely begun to grow.
        let settled = (0..n).all(|i| increment[(i, i)].abs() <= 1e-8 * p[(i, i)].abs());
        let size = next.norm();
        if !size.is_finite() {
            return None;
        } else if size <= if settled { 1e-6 } else { 1e-14 } {
            return p.is_finite().then_some(p.symmetrised().to_matrix());
        }
        g += &(&f * spread).mul_t(&f);
        f = next;
    }
    None
}

/// The start (F, G, P) from which doubling solves the continuous equation, by a Cayley transform with shift μ.
fn cayley(a: &Matrix, g: &Matrix, s: &Matrix) -> Option<(Matrix, Matrix, Matrix)> {
    let n = a.rows();
    let hamiltonian = a.beside(&-g.clone()).above(&-s.beside(&a.t()));
    let mut mu = (hamiltonian.log_abs_det() / (2 * n) as f64).exp();
    let shifted_inverse = (0..20).find_map(|_| {
        // μ must stay 10% clear of A's eigenvalues.
        let clear = a.clone().plus_identity(-mu).inverse().ok().filter(|inverse| (inverse * (0.1 * mu)).is_stable());
        mu *= if clear.is_some() { 1.0 } else { 1.3 };
        clear
    })?;
    let w_inverse = (a.t().plus_identity(-mu) + s * &shifted_inverse * g).inverse().ok()? * (2.0 * mu);
    Some((w_inverse.t().plus_identity(1.0), &shifted_inverse * g * &w_inverse, w_inverse * s * shifted_inverse))
}
