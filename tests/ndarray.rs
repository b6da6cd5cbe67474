//! `ndarray`'s arrays and views go into the library, and its matrices come out as arrays.

use std::panic::{AssertUnwindSafe, catch_unwind};

use limbic::control::{Cost, Domain, Lyapunov, Plant, lqr};
use limbic::estimation::Samples;
use limbic::inverse::{FitOptions, Observation, fit_cost};
use limbic::linalg::{AsMatrix, LeastSquaresMethod, Matrix, Vector, least_squares};
use limbic::ndarray::{Array2, ArrayRef2, Axis, array, s};

#[test]
fn every_layout_keeps_its_entries() {
    assert_eq!(*Vector::from(array![[1.0, 2.0], [3.0, 4.0]].column(1)), [2.0, 4.0]);
    let whole = Array2::from_shape_fn((4, 5), |(i, j)| (10 * i + j) as f64);
    let arrays = [
        whole.clone(),
        whole.clone().reversed_axes(),
        whole.clone().slice_move(s![1..3, ..]),
        whole.clone().slice_move(s![..;-1, 1..;2]),
        whole.clone().slice_move(s![2..3, 3..4]),
        whole.clone().slice_move(s![.., 2..3]),
        whole.clone().slice_move(s![2..2, ..]),
        whole.clone().slice_move(s![.., 5..]),
    ];
    for array in arrays {
        let expected = Matrix::from_fn(array.nrows(), array.ncols(), |i, j| array[(i, j)]);
        assert_eq!(Matrix::from(&array), expected);
        assert_eq!(Matrix::from(array.view()), expected);
        assert_eq!(Array2::from(&expected), array);
        assert_eq!(Array2::from(expected.clone()), array);
        assert_eq!(expected.view(), array);
        assert_eq!(Matrix::from(array), expected);
    }
    assert_eq!(Matrix::from(array![1.0, 2.0].broadcast((2, 2)).unwrap()), [[1.0, 2.0], [1.0, 2.0]].into());
}

#[test]
fn a_large_row_major_array_and_a_matrix_are_not_copied() {
    let array = Array2::<f64>::ones((100_000, 3));
    let address = array.as_ptr();
    let samples = Samples::single_run(array, Array2::zeros((100_000, 1)).view());
    assert_eq!(samples.states.as_matrix().as_ptr(), address);
    assert_eq!(Array2::from(samples.states).as_ptr(), address);
}

#[test]
fn a_matrix_has_an_array_s_methods() {
    fn column_sums(array: &ArrayRef2<f64>) -> Vec<f64> {
        array.sum_axis(Axis(0)).to_vec()
    }
    let matrix = Matrix::from([[1.0, 2.0], [3.0, 4.0]]);
    assert_eq!(column_sums(&matrix), [4.0, 6.0]);
    assert_eq!(matrix.dot(&array![1.0, -1.0]), array![-1.0, -1.0]);
    assert_eq!(array![1.0, -1.0].dot(&matrix), array![-2.0, -2.0]);
    assert_eq!(matrix.dot(&matrix), array![[7.0, 10.0], [15.0, 22.0]]);
    assert_eq!(matrix[[1, 0]], 3.0);
}

#[test]
fn the_solvers_take_arrays_and_views() {
    // With a = b = s = 1 and r = 2, P = 2 and K = 1/2.
    let one = array![[1.0]];
    let (plant, gain) = (Plant::new(&one, one.t(), Domain::Discrete), array![[0.5]]);
    let cost = Cost { input_weight: array![[2.0]].into(), ..Cost::identity(1, 1) };
    assert!((lqr(&plant, &cost).unwrap().gain.dot(&array![4.0])[0] - 2.0).abs() < 1e-13);
    assert!((cost.of_gain(&plant, &gain.view()) - 2.0).abs() < 1e-13);
    assert!((Lyapunov::new(&gain, Domain::Discrete).unwrap().solve(&array![[1.5]]).sum() - 2.0).abs() < 1e-13);
    let fit = fit_cost(&[Observation::exact(plant, gain)], &FitOptions::default()).unwrap();
    assert!((fit.cost.state_weight.sum() - 0.5).abs() < 1e-9);

    let line = array![[1.0, 1.0, 1.0], [0.0, 1.0, 2.0], [3.0, 5.0, 7.0]].reversed_axes();
    let fit = least_squares(&line.slice(s![.., ..2]), &line.slice(s![.., 2..]), LeastSquaresMethod::Auto).unwrap();
    assert!(fit.coefficients.relative_error(&Matrix::column(&[3.0, 2.0])) < 1e-14);
}

/// Each message is that of a check which a release build makes too.
#[test]
fn whatever_is_out_of_range_panics() {
    let (wide, empty) = (Matrix::zeros(2, 3), Matrix::zeros(2, 0));
    let misuses: [&dyn Fn(); 12] = [
        &|| _ = wide[(0, 3)],
        &|| _ = wide[(2, 0)],
        &|| _ = wide[[0, 3]],
        &|| wide.clone()[(0, 3)] = 1.0,
        &|| _ = wide.row(2),
        &|| _ = empty.row(2),
        &|| _ = empty.clone().row_mut(2),
        &|| _ = wide.col(3),
        &|| _ = empty.t().col(2),
        &|| _ = wide.block(0..1, 2..4),
        &|| _ = wide.block(1..3, 0..0),
        &|| wide.clone().set_block(0, 2, &Matrix::zeros(1, 2)),
    ];
    for (case, misuse) in misuses.into_iter().enumerate() {
        let panic = catch_unwind(AssertUnwindSafe(misuse)).expect_err("it is out of range");
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap();
        assert!(message.contains("out of range") || message.contains("out of bounds"), "case {case}: {message}");
    }
}
