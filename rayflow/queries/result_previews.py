"""The results of a map in batches, as text. The ledger has none, so a short listing reads them itself."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from rayflow.model.fanout import Segment, short_text
from rayflow.model.secret_masking import Masker
from rayflow.store import checksums, spans
from rayflow.store.arrow_io import numpy_of, take, texts
from rayflow.store.storage import Storage

MOST_PREVIEWS = 1000


def with_previews(storage: Storage, segments: Iterable[Segment], table: pa.Table, masker: Masker) -> pa.Table:
    """`table` has ledger rows in order of id."""
    ids = numpy_of(table["id"])
    wanted: dict[str, dict[int, int]] = defaultdict(dict)
    for segment in segments:
        if spans.is_spans(segment) and segment.first_id <= ids[-1] and ids[0] <= segment.last_id:
            with suppress(FileNotFoundError):  # A live fan-out has merged it meanwhile.
                found = spans.read(storage, segment).select(["id", "count", "part", "part_row"])
                for first, count, part, row in map(dict.values, found.to_pylist()):
                    for at in range(*np.searchsorted(ids, [first, first + count])):
                        wanted[part][at] = row + ids[at] - first
    if not wanted:
        return table
    from rayflow.authoring.rows import Form, Rows

    results = table["result"].to_pylist()
    for part, places in wanted.items():
        rows = Rows.from_parquet(checksums.load_parquet(storage.read, part))
        if rows.form is not Form.PICKLES:  # Only users' own processes unpickle their objects.
            form = Form.LIST if rows.form is Form.ARRAY else rows.form
            with suppress(OverflowError, ValueError, pa.ArrowException):  # Such as a time past the year 9999.
                values = Rows(take(rows.table, np.array(list(places.values()))), form).to(Form.LIST)
                for at, value in zip(places, values, strict=True):
                    results[at] = short_text(masker.text(str(value)))
    return table.set_column(table.schema.get_field_index("result"), "result", texts(results))
