"""The study `paper-loop`, wholly in Numba. Nothing in the loop allocates."""

import numpy as np
from timing import Array

from .numba_kernels import add, copy, jit, multiply, regress, solve
from .plants import POWER_A, POWER_B, PRINTED_GAIN, SINUSOIDS


@jit
def simulate(rng: np.random.Generator, gain: Array, probe: Array) -> tuple[Array, Array]:
    """The rows [x u], and the next states."""
    z, after, x = np.empty((len(probe), 5)), np.empty((len(probe), 4)), rng.standard_normal(4)
    for k in range(len(probe)):
        z[k, :4], z[k, 4] = x, probe[k, 0] - (gain[0] * x).sum()
        for i in range(4):
            after[k, i] = (POWER_A[i] * x).sum() + POWER_B[i, 0] * z[k, 4] + 1e-5 * rng.standard_normal()
        x = after[k]
    return z, after


@jit
def products(rows: Array) -> Array:
    """The lower triangle of each row's outer product, and a constant."""
    size = rows.shape[1]
    out = np.ones((len(rows), size * (size + 1) // 2 + 1))
    for k in range(len(rows)):
        for i in range(size):
            for j in range(i + 1):
                out[k, i * (i + 1) // 2 + j] = rows[k, i] * rows[k, j] * (1 if i == j else 2)
    return out


@jit
def improve(t: Array, s: Array, k: Array, kernel: Array, system: Array, value: Array, h: Array) -> float:
    """One step of policy iteration on lower triangles, for R = 1. Returns the squared relative change of the gain."""
    for i in range(4):
        for j in range(i + 1):
            row, ki, kj = i * (i + 1) // 2 + j, k[0, i], k[0, j]
            for c in range(10):
                system[row, c] = ki * t[10 + j, c] + kj * t[10 + i, c] - ki * kj * t[14, c] - t[row, c]
            system[row, row] += 1
            value[row, 0] = s[i, j] + ki * kj
    solve(system, value)
    multiply(h, t, value)
    change = size = 0.0
    for i in range(4):
        entry = h[10 + i, 0] / (1 + h[14, 0])
        change, size, k[0, i] = change + (entry - k[0, i]) ** 2, size + entry**2, entry
        for j in range(i + 1):
            kernel[i, j] = kernel[j, i] = s[i, j] + h[i * (i + 1) // 2 + j, 0] - h[10 + i, 0] * k[0, j]
    return change / size


@jit
def close_loop(a: Array, b: Array, p: Array, k: Array, loop: Array, weight: Array, row: Array, work: Array) -> float:
    """Writes P's greedy gain, its closed loop and the S that makes P optimal. Returns R + B'PB."""
    multiply(row, b.T, p)
    curvature = 1.0
    for i in range(len(b)):
        curvature += row[0, i] * b[i, 0]
    multiply(k, row, a)
    for j in range(len(b)):
        k[0, j] /= curvature
        for i in range(len(b)):
            loop[i, j] = a[i, j] - b[i, 0] * k[0, j]
    multiply(work, p, loop)
    multiply(weight, a.T, work)
    add(weight, p, -1.0, weight)
    return curvature


@jit
def is_stable(power: Array, work: Array) -> bool:
    for _ in range(44):
        size = 0.0
        for entry in power.flat:
            size += entry * entry
        if size < 0.81:
            return True
        multiply(work, power, power)
        copy(power, work)
    return False


@jit
def trial(rng: np.random.Generator) -> float:
    """The number of iterations."""
    z, _ = simulate(rng, PRINTED_GAIN, np.zeros((50, 1)))
    expert = -regress(z[:, :4].copy(), z[:, 4:].copy()).T
    z, after = simulate(rng, np.zeros((1, 4)), SINUSOIDS)
    theta = regress(z, after).T
    a, b = theta[:, :4].copy(), theta[:, 4:].copy()
    t = regress(products(z), products(after)[:, :10].copy())[:15].copy()

    s, p, loop, work, old, new = np.eye(4), np.eye(4), np.eye(4), np.eye(4), np.eye(4), np.eye(4)
    k, greedy, row = np.zeros((1, 4)), np.zeros((1, 4)), np.zeros((1, 4))
    system, value, h = np.empty((10, 10)), np.empty((10, 1)), np.empty((15, 1))
    for iteration in range(20_000):
        while improve(t, s, k, p, system, value, h) > 1e-12:
            pass
        distance = 0.0
        for j in range(4):
            distance += (expert[0, j] - k[0, j]) ** 2
        if distance < 1e-8:
            return iteration
        curvature = close_loop(a, b, p, greedy, loop, old, row, work)
        multiply(row, b.T, loop)
        if not is_stable(loop, work):
            break
        for i in range(4):
            for j in range(4):
                p[i, j] -= (
                    0.9 * ((expert[0, i] - k[0, i]) * row[0, j] + (expert[0, j] - k[0, j]) * row[0, i]) / curvature
                )
        add(k, k, -1.0, greedy)
        close_loop(a, b, p, greedy, loop, new, row, work)
        add(k, k, 1.0, greedy)
        add(new, new, -1.0, old)
        add(s, s, 1.0, new)
    return np.inf
