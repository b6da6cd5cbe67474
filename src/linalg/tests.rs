//! Every size-dependent primitive against `ndarray` and `ndarray-linalg`, on both sides of its threshold.

use ndarray::Array2;
use ndarray_linalg::{Determinant, EigVals, EigValsh, Inverse, SVD, UPLO};
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};

use super::*;

pub(crate) fn gaussian(seed: u64, rows: usize, cols: usize) -> Matrix {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(seed);
    Matrix::from_fn(rows, cols, |_, _| StandardNormal.sample(&mut rng))
}

#[track_caller]
pub(crate) fn assert_close(actual: &Matrix, expected: &Matrix, tolerance: f64) {
    assert!(actual.relative_error(expected) <= tolerance, "{actual:?} is not {expected:?}");
}

const SIZES: [usize; 17] = [1, 2, 3, 4, 5, 7, 9, 11, 13, 16, 21, 32, 33, 50, 64, 65, 130];

#[test]
fn products_match_ndarray() {
    for rows in SIZES {
        for cols in SIZES {
            let (a, b) = (gaussian(1, rows, 17), gaussian(2, 17, cols));
            let expected = Matrix::from(a.view().dot(&b.view()).view());
            assert_close(&(&a * &b), &expected, 1e-13);
            assert_close(&a.t().t_mul(&b), &expected, 1e-13);
            assert_close(&a.mul_t(&b.t()), &expected, 1e-13);
            let padded = gaussian(3, 2, cols + 3).above(&gaussian(4, 17, 1).beside(&b).beside(&gaussian(5, 17, 2)));
            assert_close(&a.times_block(&padded, 2, 1..cols + 1), &expected, 1e-13);
            assert_close(&b.gram(), &b.view().t().dot(&b.view()).view().into(), 1e-13);
        }
    }
}

#[test]
fn factorisations_match_lapack() {
    // On several threads, OpenBLAS's LU overflows the stack of a test.
    let _pinned = blas::Pinned::new();
    for size in SIZES {
        let (a, b) = (gaussian(3, size, size), gaussian(4, size, size + 2));
        let inverse = Matrix::from(Array2::from(&a).inv().unwrap().view());
        assert_close(&a.solve(&b).unwrap(), &(&inverse * &b), 1e-10);
        assert!((a.log_abs_det() - Array2::from(&a).sln_det().unwrap().1).abs() < 1e-9);

        let definite = a.gram().plus_identity(1.0);
        let factor = definite.cholesky().unwrap();
        assert_close(&factor.lower().mul_t(factor.lower()), &definite, 1e-13);
        assert_close(&(factor.lower() * factor.whiten(&b)), &b, 1e-12);
        assert_close(&(&definite * factor.solve(&b)), &b, 1e-11);
        assert_close(&(&definite * factor.inverse()), &Matrix::identity(size), 1e-11);
        assert!((-definite).cholesky().is_err());
    }
}

#[test]
fn large_products_of_thin_factors_match_ndarray() {
    for (rows, inner, cols) in [(9000, 1, 1), (1, 9000, 1), (300, 40, 1), (1, 600, 600), (600, 1, 600), (70, 80, 90)] {
        let (a, b) = (gaussian(1, rows, inner), gaussian(2, inner, cols));
        let padded = gaussian(3, inner, 2).beside(&b);
        for product in [&a * &b, a.t().t_mul(&b), a.mul_t(&b.t()), a.times_block(&padded, 0, 2..cols + 2)] {
            assert_close(&product, &a.dot(&b).into(), 1e-12);
        }
    }
}

#[test]
fn spectra_match_ndarray_linalg() {
    for (rows, cols) in [(1, 1), (1, 4), (4, 1), (5, 5), (40, 7), (7, 40)] {
        let a = gaussian(1, rows, cols);
        let (values, right) = a.singular().unwrap();
        let mut expected = Array2::from(&a).svd(false, false).unwrap().1.to_vec();
        expected.resize(cols, 0.0);
        assert_close(&Matrix::column(&values), &Matrix::column(&expected), 1e-13);
        assert_close(&right.gram(), &Matrix::identity(cols), 1e-13);
        assert_close(&right.scaled(|i| values[i], |_| 1.0).gram(), &a.gram(), 1e-13);

        let (values, vectors) = a.gram().symmetric_eigen().unwrap();
        let expected = Array2::from(a.gram()).eigvalsh(UPLO::Lower).unwrap().to_vec();
        assert_close(&Matrix::column(&values), &Matrix::column(&expected), 1e-13);
        assert_close(&Matrix::from_diagonal(&values).congruence(&vectors.t()), &a.gram(), 1e-13);

        let square = gaussian(2, cols, cols);
        let found = square.eigenvalues().unwrap();
        for value in Array2::from(&square).eigvals().unwrap() {
            assert!(found.iter().any(|(re, im)| (re - value.re).hypot(im - value.im) < 1e-11));
        }
    }
}

#[test]
fn constant_sizes_solve_as_lapack_does() {
    for size in [1, 2, 3, 4, 6, 10] {
        // The zeros on its diagonal force an exchange of rows.
        let entries = gaussian(3, size, size);
        let a = Matrix::from_fn(size, size, |i, j| if i == j && size > 1 { 0.0 } else { entries[(i, j)] });
        let b = gaussian(4, size, size);
        let solved = by_order!(size, [1, 2, 3, 4, 6, 10], |n| a.sized(n, n).solve(&b.sized(n, n)).unwrap().to_matrix());
        assert_close(&solved, &(Matrix::from(Array2::from(&a).inv().unwrap().view()) * &b), 1e-10);
    }
}

#[test]
fn nothing_non_finite_is_factorised() {
    for size in [2, 40, 70] {
        for poison in [f64::NAN, f64::INFINITY] {
            let mut a = Matrix::identity(size);
            a[(1, 0)] = poison;
            assert!(a.solve(&Matrix::identity(size)).is_err());
            assert_eq!(a.cholesky().err(), Some(LinalgError::NonFinite));
            assert_eq!(a.eigenvalues().err(), Some(LinalgError::NonFinite));
            assert_eq!(a.symmetric_eigen().err(), Some(LinalgError::NonFinite));
            assert_eq!(a.singular().err(), Some(LinalgError::NonFinite));
            assert_eq!(least_squares(&a, &a, LeastSquaresMethod::Auto).err(), Some(LinalgError::NonFinite));
            assert!(!a.is_stable() && a.spectral_radius().is_infinite());
        }
    }
}

#[test]
fn spectral_radius_matches_the_eigenvalues() {
    for size in SIZES {
        let a = gaussian(5, size, size);
        let radius = a.eigenvalues().unwrap().iter().map(|(re, im)| re.hypot(*im)).fold(0.0, f64::max);
        assert!((a.spectral_radius() / radius - 1.0).abs() < 1e-10);
        assert!((&a * (0.999 / radius)).is_stable() && !(&a * (1.001 / radius)).is_stable());
    }
    // Three eigenvalues of one size, a double one, and a pair on the unit circle.
    let radius = |corner: &Matrix| {
        let mut a = Matrix::identity(12) * 0.5;
        a.set_block(0, 0, corner);
        a.spectral_radius()
    };
    let cycle = Matrix::from([[0.0, 0.9, 0.0], [0.0, 0.0, 0.9], [0.9, 0.0, 0.0]]);
    assert!((radius(&cycle) - 0.9).abs() < 1e-11);
    for marginal in [Matrix::identity(2), [[1.0, 0.1], [0.0, 1.0]].into(), [[0.6, 0.8], [-0.8, 0.6]].into()] {
        assert!((1.0..1.0 + 1e-10).contains(&radius(&marginal)));
    }
    assert!(!Matrix::from([[0.6, 0.8], [-0.8, 0.6]]).is_stable());
    assert_eq!(Matrix::from([[3.0]]).symmetric_eigen().unwrap().0, [3.0]);
}

#[test]
fn exponential_of_a_fast_rotation() {
    let (sin, cos) = 40.0_f64.sin_cos();
    let rotation = Matrix::from([[0.0, 40.0e3], [-40.0e-3, 0.0]]).exp().unwrap();
    assert_close(&rotation, &Matrix::from([[cos, sin * 1e3], [-sin * 1e-3, cos]]), 1e-12);
}

#[test]
fn least_squares_keeps_qr_accuracy_and_finds_the_rank() {
    for columns in [6, 40] {
        let mixing = gaussian(6, columns, columns).singular().unwrap().1;
        let truth = gaussian(7, columns, 2);
        for condition in [1.0, 1e4, 1e9_f64] {
            let decay = |j: usize| condition.powf(-(j as f64) / (columns - 1) as f64);
            let x = gaussian(8, 700, columns).scaled(|_| 1.0, decay) * &mixing;
            let fit = least_squares(&x, &(&x * &truth), LeastSquaresMethod::Auto).unwrap();
            assert_eq!(fit.rank, columns);
            assert_close(&fit.coefficients, &truth, 1e-14 * condition);
        }
        let unexcited = (gaussian(9, 700, columns - 2) * gaussian(10, columns - 2, columns))
            .scaled(|_| 1.0, |j| 1e3_f64.powi(j as i32 % 3));
        let target = &unexcited * &truth;
        let fit = least_squares(&unexcited, &target, LeastSquaresMethod::Auto).unwrap();
        assert_eq!(fit.rank, columns - 2);
        assert_close(&(&unexcited * &fit.coefficients), &target, 1e-12);
    }
}

#[test]
fn lanes_give_each_schur_complement() {
    let samples = [1, 2, 3, 4].map(|seed| gaussian(seed, 20, 5).gram());
    let grams = samples.each_ref().map(|matrix| Gram::from_matrix(matrix, 20.0));
    let (complement, leading) = Lanes::gather(5, grams.each_ref().map(Gram::packed)).schur(2);
    let trailing = complement.determinants();
    for (lane, matrix) in samples.iter().enumerate() {
        assert!((leading.log(lane) - matrix.block(0..3, 0..3).log_abs_det()).abs() < 1e-9);
        assert!((leading.log(lane) + trailing.log(lane) - matrix.log_abs_det()).abs() < 1e-9);
    }
}

#[test]
fn the_triangular_factor_keeps_the_gram_matrix_and_refuses_what_is_not_finite() {
    for cols in SIZES {
        for rows in [1, 7, 504, 1_011] {
            let (mut x, y) = (gaussian(1, rows, cols), gaussian(2, rows, 2));
            assert_close(&triangular_factor(&[&x, &y]).unwrap().gram(), &x.beside(&y).gram(), 1e-13);
            x[(rows - 1, cols / 2)] = if cols % 2 == 0 { f64::NAN } else { f64::INFINITY };
            assert_eq!(triangular_factor(&[&x, &y]), Err(LinalgError::NonFinite));
        }
    }
}

#[test]
fn graded_rows_keep_the_gram_matrix_and_expose_the_rank() {
    for (rows, cols) in [(6, 20), (11, 6), (20, 6), (70, 90)] {
        let matrix = (gaussian(1, rows, 4) * gaussian(2, 4, cols)).beside(&gaussian(3, rows, 1));
        let graded = graded_rows(&matrix, cols);
        assert_close(&graded.gram(), &matrix.gram(), 1e-13);
        assert!(graded.block(4..graded.rows(), 0..cols).norm() < 1e-14 * matrix.norm());
    }
}
