"""The study `switching`, wholly in Numba. A step allocates nothing."""

import math

import numpy as np
from timing import Array

from .numba_kernels import add, copy, jit, multiply, solve
from .plants import SCHEDULE, SPRING_A, SPRING_B

N, P, D = 2, 3, 5
VIGILANCE = 10.0
MODES = 16


@jit
def eliminate(out: Array, first: Array, factor: float, second: Array) -> float:
    """Leaves the residual scatter of first + factor·second in out's lower corner. Returns det of its regressors."""
    for i in range(D):
        for j in range(i + 1):
            out[i, j] = first[i, j] + factor * second[i, j]
        out[i, i] = out[i, i] * (1 + 1e-12) + 1e-200
    determinant = 1.0
    for k in range(P):
        pivot = max(out[k, k], 1e-300)
        determinant *= pivot
        for i in range(k + 1, D):
            ratio = out[i, k] / pivot
            for j in range(k + 1, i + 1):
                out[i, j] -= ratio * out[j, k]
    return determinant


@jit
def scatter(first: Array, factor: float, second: Array) -> float:
    """The determinant of the sum of two residual scatters."""
    a, c = first[P, P] + factor * second[P, P], first[P + 1, P + 1] + factor * second[P + 1, P + 1]
    return max(float(a * c - (first[P + 1, P] + factor * second[P + 1, P]) ** 2), 1e-300)


@jit
def surprise(ratio: float, count: float, length: float) -> float:
    q = min(length, P)
    freedom = count + length - P - q
    if count < P or freedom < N + 2:
        return -99.0
    r = max(math.log(ratio) * (freedom - (N - q + 1) / 2) / (N * q), 1e-9)
    return math.copysign(N * q / 2 * (r - 1 - math.log(r)), r - 1)


@jit
def between(first: Array, count: float, second: Array, length: float, work: Array) -> float:
    eliminate(work[0], first, 1.0, second)
    eliminate(work[1], first, 0.0, first)
    eliminate(work[2], second, 0.0, second)
    return surprise(scatter(work[0], 0.0, work[0]) / scatter(work[1], 1.0, work[2]), count, length)


@jit
def marginal(regressors: float, residuals: float, count: float) -> float:
    freedom = count - P
    gammas = math.lgamma(freedom / 2) + math.lgamma((freedom - 1) / 2)
    return gammas - (N * math.log(regressors) + freedom * math.log(residuals)) / 2


@jit
def split(prefix: Array, length: int, recent: int, known: Array, count: float, whole: float, work: Array) -> float:
    eliminate(work[1], prefix[length - recent], 1.0, known)
    eliminate(work[2], prefix[length], -1.0, prefix[length - recent])
    return surprise(whole / scatter(work[1], 1.0, work[2]), count + length - recent, recent)


@jit
def fit(theta: Array, gram: Array, normal: Array) -> None:
    """Θ' from a Gram matrix."""
    for i in range(P):
        for j in range(P):
            normal[i, j] = gram[max(i, j), min(i, j)] * (1 + 1e-12 * (i == j))
        for j in range(N):
            theta[i, j] = gram[P + j, i]
    solve(normal, theta)


@jit
def q_function(h: Array, theta: Array, small: Array, wide: Array) -> bool:
    """The last row of H for Θ' = `theta`, by doubling. False if that does not converge."""
    f, g, p, w, one, two = small[0], small[1], small[2], small[3], small[4], small[5]
    for i in range(N):
        for j in range(N):
            f[i, j], g[i, j], p[i, j] = theta[j, i], theta[N, i] * theta[N, j], i == j
    for _ in range(60):
        multiply(w, g, p)
        for i in range(N):
            w[i, i] += 1
            for j in range(N):
                wide[i, j], wide[i, N + j] = f[i, j], g[i, j]
        solve(w, wide)
        multiply(one, p, wide[:, :N])
        multiply(two, f.T, one)
        add(p, p, 1.0, two)
        multiply(one, f, wide[:, N:])
        multiply(two, one, f.T)
        add(g, g, 1.0, two)
        multiply(one, f, wide[:, :N])
        copy(f, one)
        if abs(f[0, 0]) + abs(f[0, 1]) + abs(f[1, 0]) + abs(f[1, 1]) < 1e-6:
            for column in range(P):
                h[column] = column == N
                for i in range(N):
                    for j in range(N):
                        h[column] += theta[N, i] * p[i, j] * theta[column, j]
            return True
    return False


@jit
def imagine(
    out: Array, last: Array, count: float, input_trust: float, freedom: float, theta: Array, work: Array
) -> None:
    lift, trusted, half = np.eye(P, D), np.zeros((P, P)), np.empty((P, D))
    lift[:, P:] = theta
    trusted[0, 0], trusted[1, 0], trusted[0, 1], trusted[1, 1] = last[0, 0], last[1, 0], last[1, 0], last[1, 1]
    trusted[N, N] = last[N, N] * input_trust / 100
    multiply(half, trusted * (100 / count), lift)
    multiply(out, lift.T, half)
    eliminate(work, last, 0.0, last)
    out[P:, P:] += work[P:, P:] * (freedom / (count - P))


@jit
def push(prefix: Array, length: int, sample: Array) -> None:
    for i in range(D):
        for j in range(i + 1):
            prefix[length + 1, i, j] = prefix[length, i, j] + sample[i] * sample[j]


@jit
def step(x: Array, mode: int, gain: Array, disturbance: Array) -> tuple[float, float]:
    """Moves x on. Returns the stage cost and the applied input."""
    a, u = SPRING_A[mode], -(gain[0] * x[0] + gain[1] * x[1])
    cost, applied = x[0] ** 2 + x[1] ** 2 + u * u, u + disturbance[2]
    x[0], x[1] = (
        a[0, 0] * x[0] + a[0, 1] * x[1] + 0.001 * disturbance[0],
        a[1, 0] * x[0] + a[1, 1] * x[1] + SPRING_B[1, 0] * applied + 0.001 * disturbance[1],
    )
    return cost, applied


@jit
def trial(rng: np.random.Generator) -> float:
    """The cost relative to an oracle's under the same noise and probe. Slot 0 of the modes stands for a new one."""
    steps = len(SCHEDULE)
    noise, samples, prefix = rng.standard_normal((steps, 3)), np.empty((steps, D)), np.zeros((steps + 1, D, D))
    grams, reduced, work, prior = (
        np.zeros((MODES, D, D)),
        np.zeros((MODES, D, D)),
        np.zeros((4, D, D)),
        np.zeros((2, D, D)),
    )
    counts, marginals, weights, scores = np.zeros(MODES), np.zeros(MODES), np.zeros(MODES), np.zeros(MODES)
    policies, optimal, gain = np.zeros((MODES, P)), np.zeros((3, P)), np.zeros(N)
    theta, normal, small, wide = np.empty((P, N)), np.empty((P, P)), np.empty((6, N, N)), np.empty((N, 2 * N))
    for mode in range(3):
        q_function(optimal[mode], np.hstack((SPRING_A[mode], SPRING_B)).T.copy(), small, wide)
        optimal[mode] /= optimal[mode, N]
    x, best = np.array([1.0, 0.0]), np.array([1.0, 0.0])
    cost = least = peak = peak_at_refit = 0.0
    modes, active, length, since_reset, has_prior = 1, 0, 0, 0, False

    for k in range(steps):
        samples[k, 0], samples[k, 1] = x[0], x[1]
        stage, samples[k, 2] = step(x, SCHEDULE[k], gain, noise[k])
        samples[k, 3], samples[k, 4] = x[0], x[1]
        cost, least = cost + stage, least + step(best, SCHEDULE[k], optimal[SCHEDULE[k]], noise[k])[0]
        push(prefix, length, samples[k])
        length, since_reset = length + 1, since_reset + 1

        eliminate(work[0], prefix[length], 1.0, grams[active])
        whole, alarm = scatter(work[0], 0.0, work[0]), False
        for window in (1, 2 << k % 2, 8 << k % 2, 32 << k % 3):
            alarm |= split(prefix, length, min(window, length), grams[active], counts[active], whole, work) > VIGILANCE
        if alarm:
            recent, most = 1, -np.inf
            for window in range(1, min(length, 128) + 1):
                score = split(prefix, length, window, grams[active], counts[active], whole, work)
                if score > most:
                    recent, most = window, score
            count = length - recent - 2
            if count >= 4 * D:
                home, lowest = min(modes, MODES - 1), VIGILANCE
                for j in range(1, modes):
                    score = between(grams[j], counts[j], prefix[count], count, work)
                    if score < lowest:
                        home, lowest = j, score
                modes = max(modes, home + 1)
                grams[home] += prefix[count]
                counts[home] += count
                regressors = eliminate(reduced[home], grams[home], 0.0, grams[home])
                marginals[home] = marginal(regressors, scatter(reduced[home], 0.0, reduced[home]), counts[home])
                fit(theta, grams[home], normal)
                imagine(prior[0], grams[home], counts[home], 1.0, N + 2.0, theta, work[0])
                imagine(prior[1], grams[home], counts[home], 0.01, 100.0, theta, work[0])
            for j in range(recent):
                push(prefix, j, samples[k + 1 - recent + j])
            length, since_reset, has_prior, policies[0, N] = recent, 0, modes > 1, 0.0

        previous, active, lowest, top, total = active, 0, np.inf, -np.inf, 0.0
        if modes > 1:
            eliminate(work[1], prefix[length], 0.0, prefix[length])
        for j in range(1, modes):
            regressors = eliminate(work[0], grams[j], 1.0, prefix[length])
            together = scatter(work[0], 0.0, work[0])
            score = surprise(together / scatter(reduced[j], 1.0, work[1]), counts[j], length)
            scores[j] = marginal(regressors, together, counts[j] + length) - marginals[j] if score < 50 else -1e300
            top = max(top, scores[j])
            if score < lowest:
                active, lowest = j if score < VIGILANCE else 0, score
        weights[0] = 1 / (1 + math.exp(VIGILANCE - lowest))
        for j in range(1, modes):
            weights[j] = math.exp(scores[j] - top) if scores[j] - top > -40 else 0.0
            total += weights[j]

        size = x[0] ** 2 + x[1] ** 2
        peak = max(size, 0.98 * peak)
        refit = active != previous or since_reset <= 32 or (k + 1) % 10 == 0 or size > 4 * peak_at_refit
        peak_at_refit = peak if refit else peak_at_refit
        first = second = curvature = 0.0
        for j in range(modes):
            weight = weights[j] * (1 - weights[0]) / total if j else weights[0]
            if weight < 1e-3:
                continue
            if (
                refit
                and j == 0
                and has_prior
                and between(prior[1], 100.0 + P, prefix[length], length, work) > VIGILANCE
            ):
                has_prior, policies[0, N] = False, 0.0
            if refit and (j > 0 or has_prior or length > P):
                add(work[3], prefix[length], 1.0, prior[0] if j == 0 and has_prior else grams[j])
                fit(theta, work[3], normal)
                q_function(policies[j], theta, small, wide)
            if policies[j, N] > 0:
                first, second = first + weight * policies[j, 0], second + weight * policies[j, 1]
                curvature += weight * policies[j, N]
        if curvature > 0:
            gain[0], gain[1] = first / curvature, second / curvature
        elif not has_prior:
            gain[0] = gain[1] = 0.0
    return cost / least
