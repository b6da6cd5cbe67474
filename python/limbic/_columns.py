"""The columns of frames, dicts and arrays of records, as the compiled module takes them."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from ._errors import InputError
from ._models import real_array

Kind: TypeAlias = Literal["numbers", "whole", "stamps", "durations", "text"]
Column: TypeAlias = tuple[str, Kind, Any]

_EMPTY = np.iinfo(np.int64).min


def columns_of(table: Any) -> list[Column]:
    """The columns of a pandas, Polars or Arrow frame, a dict or an array of records."""
    if hasattr(table, "collect_schema") and hasattr(table, "collect"):
        table = table.collect()
    if hasattr(table, "iloc"):
        frame = table.to_frame() if table.ndim == 1 else table
        named = [*index_columns(frame), *((_dotted(name), values) for name, values in frame.items())]
    elif hasattr(table, "schema") and hasattr(table.schema, "names"):
        names = table.schema.names() if callable(table.schema.names) else table.schema.names
        named = [(name, table[name]) for name in names]
    elif isinstance(table, Mapping):
        # SciPy's `loadmat` adds entries such as `__header__`; PlotJuggler's `__time` is a column.
        named = [(str(name), values) for name, values in table.items() if not str(name).endswith("__")]
    elif names := getattr(getattr(table, "dtype", None), "names", None):
        named = [(name, table[name]) for name in names]
    else:
        raise InputError(f"log: expected a path, a frame or a dict, found {type(table)}; arrays go in states=")
    return [column for name, values in named for column in columns_in(name, values)]


def index_columns(frame: Any) -> Iterator[tuple[str, Any]]:
    """The levels of a pandas index that have a name or hold times."""
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        name = name if name is not None else "time" if holds_times(index) else None
        if name is not None and name not in getattr(frame, "columns", ()):
            yield str(name), index


def holds_times(index: Any) -> bool:
    """Whether a pandas index holds dates, periods or durations."""
    return index.dtype.kind in "Mm" or index.inferred_type in ("period", "datetime", "date", "time", "timedelta")


def columns_in(name: str, values: Any) -> Iterator[Column]:
    """One column, or `name[0]`, `name[1]`, … of a matrix, with time along its longer side."""
    array = np.squeeze(_as_array(values, name))
    if array.ndim > 2:
        raise InputError(f"{name}: expected a column or a matrix, found an array of shape {array.shape}")
    if array.ndim == 2:
        for position, signal in enumerate(array if array.shape[0] < array.shape[1] else array.T):
            yield _typed(f"{name}[{position}]", signal)
    else:
        yield _typed(name, np.atleast_1d(array))


def _dotted(name: Any) -> str:
    return ".".join(str(part) for part in name if part != "") if isinstance(name, tuple) else str(name)


def _as_array(values: Any, name: str) -> Any:
    """NumPy's form of a column, without the types that only pandas has."""
    if hasattr(values, "filled"):
        return real_array(values, name)
    if not hasattr(values, "isna") or not hasattr(values, "array"):
        try:
            return np.asarray(values)
        except ValueError as error:
            raise InputError(f"{name}: expected a column: {error}") from None
    cells = values.array
    if hasattr(cells, "to_timestamp"):
        cells = cells.to_timestamp()
    if cells.dtype.kind in "Mm":
        cells = cells.tz_convert(None) if getattr(cells, "tz", None) else cells
        return cells.to_numpy(dtype=f"{cells.dtype.kind}8[ns]")
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return values.to_numpy()
    if cells.dtype.kind == "i":
        return cells.astype("Int64").to_numpy(dtype=np.int64, na_value=_EMPTY)
    return np.where(values.isna(), np.array(None), np.asarray(cells, dtype=object))


def _typed(name: str, array: Any) -> Column:
    kind = array.dtype.kind
    if kind in "Mm":
        return name, "stamps" if kind == "M" else "durations", array.astype(f"{kind}8[ns]").view(np.int64)
    if kind == "i" or (kind == "u" and array.max(initial=0) < 2**63):
        return name, "whole", array.astype(np.int64)
    if kind in "fub":
        return name, "numbers", real_array(array, name)
    cells = array.astype(str) if kind == "S" else array
    return name, "text", ["" if cell is None else str(cell) for cell in cells.tolist()]
