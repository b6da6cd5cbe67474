"""Small dense routines for the Numba peers. They write into arrays that the caller owns, and never call BLAS."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np
from timing import Array

Function = TypeVar("Function", bound=Callable[..., object])


def jit(function: Function) -> Function:
    return cast(Function, numba.njit(error_model="numpy", fastmath={"contract", "reassoc", "arcp"})(function))


@jit
def multiply(out: Array, a: Array, b: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


@jit
def copy(out: Array, a: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = a[i, j]


@jit
def add(out: Array, a: Array, factor: float, b: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = a[i, j] + factor * b[i, j]


@jit
def solve(a: Array, b: Array) -> None:
    """b ← a⁻¹b by elimination with partial pivoting, which destroys a."""
    size, width = b.shape
    for k in range(size):
        pivot = k
        for i in range(k + 1, size):
            if abs(a[i, k]) > abs(a[pivot, k]):
                pivot = i
        if pivot != k:
            for j in range(k, size):
                a[k, j], a[pivot, j] = a[pivot, j], a[k, j]
            for j in range(width):
                b[k, j], b[pivot, j] = b[pivot, j], b[k, j]
        a[k, k] = 1 / a[k, k]
        for i in range(k + 1, size):
            factor = a[i, k] * a[k, k]
            for j in range(k + 1, size):
                a[i, j] -= factor * a[k, j]
            for j in range(width):
                b[i, j] -= factor * b[k, j]
    for i in range(size - 1, -1, -1):
        for j in range(width):
            total = b[i, j]
            for k in range(i + 1, size):
                total -= a[i, k] * b[k, j]
            b[i, j] = total * a[i, i]


@jit
def regress(x: Array, y: Array) -> Array:
    """The least-squares coefficients of y on x."""
    normal, coefficients = np.empty((x.shape[1], x.shape[1])), np.empty((x.shape[1], y.shape[1]))
    multiply(normal, x.T, x)
    multiply(coefficients, x.T, y)
    solve(normal, coefficients)
    return coefficients
