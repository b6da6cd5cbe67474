"""The usual convex programme for the cost behind a gain, in the forms that solve fastest.

It minimises ‖K − B'PF‖ over S ⪰ 0, where P = S + K'K + F'PF and F = A − BK. A stable F makes P ⪰ 0 follow, so that
cone is left out. Each function returns a solver for S, which cvxpy compiles in the first call only.
"""

from collections.abc import Callable

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_discrete_lyapunov

Array = NDArray[np.float64]


def diagonal(a: Array, b: Array, gain: Array) -> Callable[[], Array]:
    """P is eliminated, which leaves a small quadratic programme."""
    n = len(a)
    slopes, target, weights = cp.Parameter((gain.size, n)), cp.Parameter(gain.size), cp.Variable(n, nonneg=True)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(slopes @ weights - target)))

    def solve() -> Array:
        f = a - b @ gain

        def effect(weight: Array) -> Array:
            return np.ravel(b.T @ solve_discrete_lyapunov(f.T, weight) @ f)

        slopes.value = np.column_stack([effect(np.diag(unit)) for unit in np.eye(n)])
        target.value = gain.ravel() - effect(gain.T @ gain)
        problem.solve(solver=cp.CLARABEL)
        return np.diag(weights.value)

    return solve


def full(a: Array, b: Array, gain: Array) -> Callable[[], Array]:
    """Both S and P are variables. With S eliminated it is no faster, and Clarabel fails at 30 states."""
    f, kernel, weight = a - b @ gain, cp.Variable(a.shape, symmetric=True), cp.Variable(a.shape, PSD=True)
    lyapunov = (weight + gain.T @ gain + f.T @ kernel @ f - kernel)[np.triu_indices(len(a))] == 0
    problem = cp.Problem(cp.Minimize(cp.sum_squares(gain - b.T @ kernel @ f)), [lyapunov])

    def solve() -> Array:
        problem.solve(solver=cp.CLARABEL)
        return np.asarray(weight.value)

    return solve
