"""What `rf.report` takes, as the plain data that is stored: no reader of a report unpickles anything."""

import base64
import io
import math
import sys
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from rayflow.authoring.attempt_secrets import masked
from rayflow.model.errors import InputError
from rayflow.model.fanout import short_text
from rayflow.model.reports import Content, Report, Table

_LONGEST_MARKDOWN, _LARGEST_FIGURE = 100_000, 2**21
_ROWS, _COLUMNS = 200, 50


def as_report(name: str, value: Any) -> tuple[Report, Content]:
    if isinstance(value, str):
        if len(value) > _LONGEST_MARKDOWN:
            raise InputError(
                f"the report '{name}' has {len(value):,} characters, and the limit is {_LONGEST_MARKDOWN:,}"
            )
        return Report(name, "markdown"), masked(value)
    if getattr(value, "shape", None) == () and hasattr(value, "item"):  # One of NumPy's scalars.
        value = float(str(value)) if value.dtype.kind == "f" else value.item()
    if isinstance(value, Real | Decimal) or value is getattr(sys.modules.get("pandas"), "NA", ...):
        return _number(name, value)
    if table := _table(value):
        return Report(name, "table"), table
    if png := _png(value):
        if len(png) > _LARGEST_FIGURE:
            raise InputError(f"the figure '{name}' is over {_LARGEST_FIGURE:,} bytes; lower its dpi")
        return Report(name, "figure"), base64.b64encode(png).decode()
    raise InputError(
        f"the report '{name}' is a {type(value).__name__}; give Markdown, a DataFrame, a number or a figure"
    )


def _number(name: str, value: Any) -> tuple[Report, Content]:
    with suppress(OverflowError, TypeError, ValueError):
        if math.isfinite(value):
            return Report(name, "number", int(value) if isinstance(value, Integral) else float(value)), None
    return Report(name, "markdown"), str(value)  # The mean of no rows is worth seeing, but has no plot.


def _table(value: Any) -> Table | None:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Series | pandas.DataFrame):
        frame, count = pandas.DataFrame(value.iloc[:_ROWS]), len(value)
    elif hasattr(value, "__arrow_c_stream__"):  # Arrow's own, Polars', DuckDB's and others.
        import pyarrow as pa

        whole = pa.table({"": value} if isinstance(value, pa.ChunkedArray) else value)
        frame, count = whole.slice(0, _ROWS).to_pandas(integer_object_nulls=True), len(whole)
    else:
        return None
    has_labels = getattr(value, "ndim", 2) == 1 and list(frame.index) != list(range(len(frame)))
    if any(frame.index.names) or frame.index.dtype.kind not in "iu" or has_labels:  # As after a groupby.
        frame = frame.reset_index(allow_duplicates=True)
    shown = [frame.iloc[:, at] for at in range(min(frame.shape[1], _COLUMNS))]
    cells = [
        ["" if is_null else _cell(each) for each, is_null in zip(c.array, c.isna(), strict=True)]
        for c in shown
    ]
    return Table(
        [_cell(" ".join(map(str, c.name)).strip() if isinstance(c.name, tuple) else c.name) for c in shown],
        [list(row) for row in zip(*cells, strict=True)],
        [getattr(column.dtype, "kind", "O") in "iuf" for column in shown],
        count,
        frame.shape[1],
    )


def _cell(value: Any) -> str:
    return short_text(masked(f"{value:.15g}" if isinstance(value, float) else str(value)))


def _png(value: Any) -> bytes | None:
    figure = (
        value if hasattr(value, "savefig") else getattr(value, "figure", None)
    )  # `frame.plot()` gives axes.
    if figure is not None and hasattr(figure, "savefig"):
        figure.savefig(file := io.BytesIO(), format="png", bbox_inches="tight")
        return file.getvalue()
    if hasattr(value, "to_image"):  # Plotly.
        return bytes(value.to_image(format="png"))
    drawn = value._repr_png_() if hasattr(value, "_repr_png_") else None  # What a notebook would show.
    return drawn if isinstance(drawn, bytes) else None
