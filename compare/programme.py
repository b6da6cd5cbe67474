"""The usual convex programme for the cost behind a gain."""

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray


class Programme:
    """Minimises ‖(I + B'PB)K − B'PA‖ over S ⪰ 0, where P = S + K'K + F'PF and F = A − BK.

    A stable F makes P ⪰ 0 follow, so that cone is left out, and a diagonal S needs no semidefinite cone at all.
    """

    def __init__(self, a: NDArray[np.float64], b: NDArray[np.float64], gain: NDArray[np.float64], structure: str):
        n = len(a)
        f, kernel = a - b @ gain, cp.Variable((n, n), symmetric=True)
        self.weight = cp.diag(cp.Variable(n, nonneg=True)) if structure == "diagonal" else cp.Variable((n, n), PSD=True)
        lyapunov = self.weight + gain.T @ gain + f.T @ kernel @ f - kernel
        objective = cp.Minimize(cp.sum_squares(gain - b.T @ kernel @ f))
        self.problem = cp.Problem(objective, [lyapunov[np.triu_indices(n)] == 0])

    def solve(self) -> NDArray[np.float64]:
        """S. cvxpy compiles the problem in the first call only."""
        self.problem.solve(solver=cp.CLARABEL)
        return np.asarray(self.weight.value)
