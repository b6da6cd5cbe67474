"""Learning-based linear-quadratic control: infer an expert's cost, transfer it, and control switching plants.

Each function is a command of `limbic`, with its options as keyword arguments. Throughout, u = -K x.
"""

from ._analysis import infer, learn, lqr, segment, transfer
from ._errors import InputError, LimbicError, LimbicWarning, NoAnswerError
from ._native import VERSION
from ._results import (
    InferResult,
    LearnResult,
    LqrResult,
    Result,
    RunResult,
    SegmentResult,
    StudyResult,
    TransferResult,
)
from ._simulation import montecarlo, run

__version__ = VERSION
__all__ = [
    "InferResult",
    "InputError",
    "LearnResult",
    "LimbicError",
    "LimbicWarning",
    "LqrResult",
    "NoAnswerError",
    "Result",
    "RunResult",
    "SegmentResult",
    "StudyResult",
    "TransferResult",
    "infer",
    "learn",
    "lqr",
    "montecarlo",
    "run",
    "segment",
    "transfer",
]
