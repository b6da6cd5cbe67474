"""The study `switching` in NumPy and SciPy: mode-ART and a model per mode, with the tests of a step batched."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError, slogdet, solve
from numpy.typing import NDArray
from scipy.linalg import solve_discrete_are
from scipy.special import gammaln, softmax
from timing import Array

from .plants import SCHEDULE, SPRING_A, SPRING_B

Counts = NDArray[Any]
N, P, D = 2, 3, 5
VIGILANCE = 10.0
RIDGE = 1 + 1e-12 * np.eye(D)
WINDOWS = [np.array([1, 2 << odd, 8 << odd, 32 << third]) for third in range(3) for odd in range(2)]


def regress(grams: Array) -> tuple[Array, Array]:
    """Θ' and the residual scatter of a stack of Gram matrices."""
    grams = grams * RIDGE + 1e-200 * np.eye(D)
    theta = solve(grams[..., :P, :P], grams[..., :P, P:])
    return np.asarray(theta, float), grams[..., P:, P:] - grams[..., P:, :P] @ theta


def surprise(first: Array, counts: Counts, second: Array, lengths: Counts) -> Array:
    scatter = regress(np.stack([first + second, first, np.broadcast_to(second, first.shape)]))[1]
    ratio = slogdet(scatter[0])[1] - slogdet(scatter[1] + scatter[2])[1]
    q = np.minimum(lengths, P)
    freedom = counts + lengths - P - q
    r = np.maximum(ratio * (freedom - (N - q + 1) / 2) / (N * q), 1e-9)
    return np.where((counts >= P) & (freedom >= N + 2), np.sign(r - 1) * N * q / 2 * (r - 1 - np.log(r)), -99)


def marginal(grams: Array, counts: Array) -> Array:
    regressors, freedom = slogdet(grams[:, :P, :P])[1], counts - P
    gammas = gammaln(freedom / 2) + gammaln((freedom - 1) / 2)
    return np.asarray(gammas - (N * regressors + freedom * slogdet(regress(grams)[1])[1]) / 2)


def q_function(theta: Array) -> Array:
    """The last row of H, for Θ = [A B]."""
    kernel = solve_discrete_are(theta[:, :N], theta[:, N:], np.eye(N), np.eye(1))
    return np.asarray((np.eye(P) + theta.T @ kernel @ theta)[N])


def imagined(last: Array, count: float, input_trust: float, freedom: float) -> Array:
    theta, scatter = regress(last)
    trust = np.array([[100, 100, 0], [100, 100, 0], [0, 0, input_trust]])
    lift = np.hstack([np.eye(P), theta])
    gram = lift.T @ (trust * last[:P, :P] / count) @ lift
    gram[P:, P:] += scatter * freedom / (count - P)
    return np.asarray(gram)


class Learner:
    def __init__(self, steps: int) -> None:
        self.outer = np.zeros((steps, D, D))
        # The sums of the open segment's first 0, 1, 2, ... samples.
        self.prefix = np.zeros((steps + 1, D, D))
        self.length = self.step = self.since_reset = 0
        self.grams, self.counts, self.marginals = np.zeros((0, D, D)), np.zeros(0), np.zeros(0)
        self.active = -1
        self.prior: tuple[Array, Array] | None = None
        self.policies: dict[int, Array] = {}
        self.gain = np.zeros(N)
        self.peak = self.peak_at_refit = 0.0

    def split(self, lengths: Counts) -> Array:
        before, counts = self.prefix[self.length - lengths], self.length - lengths
        windows = self.prefix[self.length] - before
        if self.active >= 0:
            before, counts = before + self.grams[self.active], counts + self.counts[self.active]
        return surprise(before, counts, windows, lengths)

    def reset(self) -> None:
        recent = 1 + int(np.argmax(self.split(np.arange(1, min(self.length, 128) + 1))))
        count = max(self.length - recent - 2, 0)
        if count >= 4 * D:
            closed = self.prefix[count]
            scores = surprise(self.grams, self.counts, closed, np.array(count))
            home = int(np.argmin(np.append(scores, VIGILANCE)))
            if home == len(self.counts):
                self.grams, self.counts = np.concatenate([self.grams, np.zeros((1, D, D))]), np.append(self.counts, 0)
            self.grams[home] += closed
            self.counts[home] += count
            self.marginals = marginal(self.grams, self.counts)
            last = self.grams[home], self.counts[home]
            self.prior = imagined(*last, 1, N + 2), imagined(*last, 0.01, 100)
        self.prefix[1 : recent + 1] = np.cumsum(self.outer[self.step - recent : self.step], axis=0)
        self.length, self.since_reset = recent, 0
        self.policies.pop(-1, None)

    def refit(self, mode: int) -> None:
        gram, length = self.prefix[self.length], np.array(self.length)
        if mode >= 0:
            gram = gram + self.grams[mode]
        elif self.prior and surprise(self.prior[1], np.array(100 + P), gram, length) <= VIGILANCE:
            gram = gram + self.prior[0]
        else:
            self.prior = None
            if self.length <= P:
                self.policies.pop(mode, None)
                return
        try:
            self.policies[mode] = q_function(regress(gram)[0].T)
        except LinAlgError:
            return

    def observe(self, sample: Array) -> None:
        self.outer[self.step] = np.outer(sample, sample)
        self.prefix[self.length + 1] = self.prefix[self.length] + self.outer[self.step]
        self.step, self.length, self.since_reset = self.step + 1, self.length + 1, self.since_reset + 1
        if self.split(np.minimum(WINDOWS[self.step % 6], self.length)).max() > VIGILANCE:
            self.reset()
        weights, previous, self.active = {-1: 1.0}, self.active, -1
        if len(self.counts):
            segment = self.prefix[self.length]
            scores = surprise(self.grams, self.counts, segment, np.array(self.length))
            self.active = int(scores.argmin()) if scores.min() < VIGILANCE else -1
            weights[-1] = 1 / (1 + np.exp(VIGILANCE - scores.min()))
            shares = softmax(marginal(self.grams + segment, self.counts + self.length) - self.marginals)
            weights.update(enumerate(shares * (1 - weights[-1])))
        candidates = [mode for mode, weight in weights.items() if weight >= 1e-3]
        size = float(sample[P:] @ sample[P:])
        self.peak = max(size, 0.98 * self.peak)
        if self.active != previous or self.since_reset <= 32 or self.step % 10 == 0 or size > 4 * self.peak_at_refit:
            self.peak_at_refit = self.peak
            for mode in candidates:
                self.refit(mode)
        terms = [weights[mode] * self.policies[mode] for mode in candidates if mode in self.policies]
        if terms:
            blend = np.sum(terms, axis=0)
            self.gain = blend[:N] / blend[N]
        elif self.prior is None:
            self.gain = np.zeros(N)


def trial(rng: np.random.Generator) -> float:
    """The cost relative to an oracle's under the same noise and probe."""
    steps, b = len(SCHEDULE), SPRING_B[:, 0]
    probe, noise = rng.standard_normal(steps), 0.001 * rng.standard_normal((steps, N))
    optimal = [h[:N] / h[N] for h in (q_function(np.hstack([a, SPRING_B])) for a in SPRING_A)]
    learner, x, best = Learner(steps), np.array([1.0, 0.0]), np.array([1.0, 0.0])
    cost = least = 0.0
    for k, mode in enumerate(SCHEDULE):
        u, ideal = -learner.gain @ x, -optimal[mode] @ best
        cost, least = cost + x @ x + u * u, least + best @ best + ideal * ideal
        after = SPRING_A[mode] @ x + b * (u + probe[k]) + noise[k]
        best = SPRING_A[mode] @ best + b * (ideal + probe[k]) + noise[k]
        learner.observe(np.concatenate([x, [u + probe[k]], after]))
        x = after
    return float(cost / least)
