"""The building blocks: Riccati equations, least squares and message passing."""

import os
from collections.abc import Iterator
from functools import partial

import control
import numpy as np
from timing import Row, calls, distance, library, race, random_plant, served


def riccati() -> Iterator[Row]:
    for n, m, target in [(4, 1, 15), (12, 4, 6), (50, 10, 6), (200, 40, 6)]:
        a, b = random_plant(n, m)
        with library("riccati", a=a, b=b) as limbic:
            ours, theirs = race(limbic, calls(partial(control.dlqr, a, b, np.eye(n), np.eye(m), method="slycot")))
        gap = distance(ours.answer, theirs.answer[0])
        peer, check = "python-control + slycot", f"gains differ by {gap:.0e}"
        yield Row(f"Riccati, n = {n}", peer, ours.seconds, theirs.seconds, target, check, gap < 1e-9)


def least_squares() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for name, condition, target in [("1e8", 1e8, 2), ("10", 10.0, 4)]:
        for rows, columns in [(200, 6), (2_000, 21), (10_000, 66), (20_000, 210)]:
            rotation = np.linalg.qr(rng.standard_normal((columns, columns)))[0]
            x = rng.standard_normal((rows, columns)) * np.geomspace(1, 1 / condition, columns) @ rotation
            truth = rng.standard_normal((columns, 1))
            y = x @ truth
            # The peer is timed on both layouts, and credited with the faster.
            layouts = [calls(partial(np.linalg.lstsq, layout, y)) for layout in (x, np.asfortranarray(x))]
            with library("least-squares", x=x, y=y) as limbic:
                ours, *both = race(limbic, *layouts)
            theirs = min(both, key=lambda best: best.seconds)
            error, their_error = distance(ours.answer, truth), distance(theirs.answer[0], truth)
            work, check = (
                f"Least squares, {rows:,}×{columns}, condition {name}",
                f"errors {error:.0e}, {their_error:.0e}",
            )
            yield Row(work, "numpy.linalg.lstsq", ours.seconds, theirs.seconds, target, check, error < 10 * their_error)


def messages() -> Iterator[Row]:
    trips = 100_000
    with (
        library("round-trips", trips=trips) as limbic,
        served(os.environ["NEXOSIM_PEER"], "events", str(trips)) as events,
        served(os.environ["NEXOSIM_PEER"], "queries", str(trips)) as queries,
    ):
        ours, *both = race(limbic, events, queries)
    theirs = min(best.seconds for best in both)
    counted = all(best.answer.item() == trips for best in (ours, *both))
    yield Row("Message round trip, inline", "NeXosim", ours.seconds / trips, theirs / trips, 5, "same count", counted)
