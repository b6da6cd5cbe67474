"""The two studies of cost inference, in NumPy and SciPy."""

import numpy as np
from numpy.linalg import lstsq, norm, solve
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov
from scipy.optimize import least_squares
from timing import Array

from .plants import POWER_A, POWER_B, PRINTED_GAIN, SINUSOIDS

R = np.eye(1)


def optimal_gain(a: Array, b: Array, s: Array) -> Array:
    p = solve_discrete_are(a, b, s, R)
    return np.asarray(solve(R + b.T @ p @ b, b.T @ p @ a))


def simulate(rng: np.random.Generator, gain: Array, probe: Array, process: float) -> tuple[Array, Array]:
    """All trials at once. `probe` is steps × trials × inputs; the states have one step more."""
    x = np.empty((len(probe) + 1, probe.shape[1], 4))
    x[0] = rng.standard_normal(x[0].shape)
    push = probe @ POWER_B.T + process * rng.standard_normal(x[1:].shape)
    loop = (POWER_A - POWER_B @ gain).T
    for k in range(len(probe)):
        x[k + 1] = x[k] @ loop + push[k]
    return x, probe - x[:-1] @ gain.T


def svec_basis(size: int) -> Array:
    """The orthonormal basis of symmetric matrices, one flattened matrix per row."""
    basis = np.zeros((size * (size + 1) // 2, size, size))
    for row, (i, j) in enumerate(zip(*np.tril_indices(size), strict=True)):
        basis[row, i, j] = basis[row, j, i] = 1 if i == j else 0.5**0.5
    return basis.reshape(len(basis), -1)


def paper_trial(rng: np.random.Generator) -> float:
    """Q-learning on samples that are reduced once, and the gradient striatum. Returns the iterations."""
    x, u = (part[:, 0] for part in simulate(rng, PRINTED_GAIN, np.zeros((50, 1, 1)), 1e-5))
    expert = -lstsq(x[:-1], u)[0].T
    x, u = (part[:, 0] for part in simulate(rng, np.zeros((1, 4)), SINUSOIDS[:, None], 1e-5))
    z = np.hstack([x[:-1], u])
    theta = lstsq(z, x[1:])[0].T
    a, b = theta[:, :4], theta[:, 4:]
    small, large = svec_basis(4), svec_basis(5)
    now = (z[:, :, None] * z[:, None]).reshape(60, -1) @ large.T
    after = (x[1:, :, None] * x[1:, None]).reshape(60, -1) @ small.T
    reduction = (large.T @ lstsq(np.c_[now, np.ones(60)], after)[0][:-1]).T.reshape(10, 5, 5)

    weight, lift, identity = np.eye(5), np.eye(5, 4), np.eye(10)
    guess = np.zeros((1, 4))
    for iteration in range(20_000):
        while True:
            lift[4:] = -guess
            closed = small @ (lift.T @ reduction @ lift).reshape(10, 16).T
            value = solve(identity - closed, small @ (lift.T @ weight @ lift).ravel())
            h = weight + (value @ reduction.reshape(10, 25)).reshape(5, 5)
            gain = solve(h[4:, 4:], h[4:, :4])
            if norm(gain - guess) <= 1e-6 * norm(gain):
                break
            guess = gain
        if norm(expert - gain) < 1e-4:
            return iteration
        p = h[:4, :4] - h[:4, 4:] @ gain
        curvature = R + b.T @ p @ b
        greedy = solve(curvature, b.T @ p @ a)
        loop = a - b @ greedy
        pull = solve(curvature, expert - gain).T @ (b.T @ loop)
        stepped = p - 0.9 * (pull + pull.T)
        guess = solve(R + b.T @ stepped @ b, b.T @ stepped @ a)
        change = stepped - a.T @ stepped @ (a - b @ guess) - p + a.T @ p @ loop
        weight[:4, :4] += (change + change.T) / 2
        guess += gain - greedy
    return np.inf


def explore(rng: np.random.Generator, adapts: bool) -> Array:
    """[A B] from 300 probed steps. As the neocortex does, it can control the plant with what it has learnt so far."""
    probe, process, y = rng.standard_normal((300, 1)), *(0.002 * rng.standard_normal((2, 301, 4)))
    x, gain, z = rng.standard_normal(4), np.zeros((1, 4)), np.empty((300, 5))
    y[0] += x
    for k in range(300):
        z[k, :4], z[k, 4:] = y[k], probe[k] - gain @ y[k]
        x = POWER_A @ x + POWER_B @ z[k, 4:] + process[k]
        y[k + 1] += x
        if adapts and k >= 5 and (k < 32 or k % 10 == 9):
            theta = lstsq(z[: k + 1], y[1 : k + 2])[0].T
            gain = optimal_gain(theta[:, :4], theta[:, 4:], np.eye(4))
    return np.asarray(lstsq(z, y[1:])[0].T)


def default_trial(rng: np.random.Generator, adapts: bool = True) -> float:
    """`power-system` with plain least squares in place of limbic's noise model. Returns the regret."""
    hidden = 2 * np.eye(4)
    x, u = simulate(rng, optimal_gain(POWER_A, POWER_B, hidden), 0.002 * rng.standard_normal((50, 10, 1)), 0.002)
    y = x + 0.002 * rng.standard_normal(x.shape)
    expert = -lstsq(y[:-1].reshape(-1, 4), u.reshape(-1, 1))[0].T
    theta = explore(rng, adapts)

    def misfit(logs: Array) -> Array:
        return (optimal_gain(theta[:, :4], theta[:, 4:], np.diag(np.exp(logs))) - expert).ravel()

    inferred = np.diag(np.exp(least_squares(misfit, np.zeros(4), bounds=(-10, 10), xtol=1e-4).x))
    a, b = (matrix * (1 + 0.3 * rng.uniform(-1, 1, matrix.shape)) for matrix in (POWER_A, POWER_B))
    gain = optimal_gain(a, b, inferred)
    cost = solve_discrete_lyapunov((a - b @ gain).T, hidden + gain.T @ R @ gain)
    return float(np.trace(cost) / np.trace(solve_discrete_are(a, b, hidden, R)) - 1)
