"""Users' values as bytes: a pickle, with each DataFrame and Arrow table beside it as an Arrow file."""

import io
import pickle
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from rayflow.authoring.pickling import ValuePickler
from rayflow.authoring.unpickling import Unpickler

PART_BYTES = 2**24
_IN_PARTS = b"parts "
_SAMPLE = 64
_USUAL = ("bool", "int32", "int64", "float32", "float64", "str")


@dataclass(frozen=True, slots=True)
class Serialized:
    pickled: bytes
    """The pickle or, for one that was stored as it was made, the keys of its parts."""
    tables: tuple[Any, ...] = ()
    """Buffers, which Ray passes without a copy."""

    @classmethod
    def in_parts(cls, keys: Iterable[str], tables: tuple[Any, ...]) -> "Serialized":
        return cls(_IN_PARTS + " ".join(keys).encode(), tables)

    @property
    def parts(self) -> list[str]:
        return self.pickled.decode().split()[1:] if self.pickled.startswith(_IN_PARTS) else []


def link(kind: str, *address: Any) -> Any:
    """In a pickle, it stands for a value that is kept elsewhere. `deserialize` reads that instead."""
    raise pickle.UnpicklingError("a step's output can be read only inside the run that made it")


class Link:
    """Pickled, it is a call of `link`."""

    def __init__(self, kind: str, *address: Any) -> None:
        self._arguments = kind, *address

    def __reduce__(self) -> Any:
        return link, self._arguments


class _PartWriter:
    """A file for a pickler, which hands on each part as soon as more follows it."""

    def __init__(self, save_part: Callable[[bytes], str]) -> None:
        self._save_part = save_part
        self._keys: list[str] = []
        self._held = io.BytesIO()

    def write(self, data: Any) -> None:
        rest = pickle.PickleBuffer(data).raw()  # An array comes as it is, in any shape and order.
        while len(rest) > (room := PART_BYTES - self._held.tell()):
            self._held.write(rest[:room])
            self._keys.append(self._save_part(self._held.getvalue()))
            self._held, rest = io.BytesIO(), rest[room:]
        self._held.write(rest)

    def finish(self, tables: tuple[Any, ...]) -> Serialized:
        if not self._keys:
            return Serialized(self._held.getvalue(), tables)
        return Serialized.in_parts([*self._keys, self._save_part(self._held.getvalue())], tables)


class _Serializer(ValuePickler):
    def __init__(self, file: Any, notice: Callable[[Any], Any] | None) -> None:
        super().__init__(file)
        self.tables: list[Any] = []
        self._notice = notice

    def reducer_override(self, thing: Any) -> Any:
        if self._notice and (reduced := self._notice(thing)):
            return reduced
        if _is(thing, "pyarrow", "Table"):
            return self._beside("table", thing)
        if _is(thing, "pandas", "DataFrame") and (table := as_arrow(thing)) is not None:
            return self._beside("frame", table)
        return super().reducer_override(thing)

    def _beside(self, kind: str, table: Any) -> Any:
        self.tables.append(to_arrow_file(table))
        return link, (kind, len(self.tables) - 1)


def _is(thing: Any, module: str, name: str) -> bool:
    return type(thing) is getattr(sys.modules.get(module), name, None)


def as_arrow(frame: Any) -> Any:
    """None where Arrow would give back another frame, as it does for a column of lists or of mixed types."""
    import pandas as pd
    import pyarrow as pa

    index, dtypes = frame.index, list(frame.dtypes)
    names = [name for name in index.names if name is not None]
    if frame.attrs or not (_are_plain(names, str) and _are_plain(frame.columns, str, int)):
        return None
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    columns = [frame.iloc[:, at] for at, dtype in enumerate(dtypes) if dtype == "object"]
    if not all(_are_plain(each, str, bytes, date) for each in (*levels, *columns) if each.dtype == "object"):
        return None
    is_usual = type(index) is pd.RangeIndex and all(each.name in _USUAL for each in dtypes)
    try:
        # The comparison takes milliseconds, which a map would pay for each item.
        if not (is_usual and len(dtypes) and frame.columns.dtype == pd.Index(["name"]).dtype):
            sample = frame.iloc[:_SAMPLE]
            pd.testing.assert_frame_equal(pa.Table.from_pandas(sample).to_pandas(), sample, check_exact=True)
        return pa.Table.from_pandas(frame)
    except Exception:
        return None


def _are_plain(values: Iterable[Any], *kinds: type) -> bool:
    """Whether all are of the same one of those types."""
    found = set(map(type, values))
    return len(found) <= 1 and found <= set(kinds)


def to_arrow_file(table: Any) -> Any:
    import pyarrow as pa

    def write(sink: Any) -> None:
        with pa.ipc.new_file(
            sink, table.schema, options=pa.ipc.IpcWriteOptions(unify_dictionaries=True)
        ) as w:
            w.write_table(table)

    # Measured first, since a buffer that grows needs twice the room.
    write(counter := pa.MockOutputStream())
    write(pa.FixedSizeBufferWriter(buffer := pa.allocate_buffer(counter.size())))
    return buffer


def from_arrow_file(buffer: Any) -> Any:
    import pyarrow as pa

    return pa.ipc.open_file(pa.py_buffer(buffer)).read_all()


def serialize(value: Any, notice: Callable[[Any], Any] | None = None) -> Serialized:
    """`notice` sees each object of a class that is not built in, and may answer as `__reduce__` does."""
    serializer = _Serializer(file := io.BytesIO(), notice)
    serializer.dump(value)
    return Serialized(file.getvalue(), tuple(serializer.tables))


def serialize_in_parts(
    value: Any, notice: Callable[[Any], Any] | None, save_part: Callable[[bytes], str]
) -> Serialized:
    """As `serialize`, but a large pickle is never whole in memory. `save_part` returns each part's key."""
    serializer = _Serializer(file := _PartWriter(save_part), notice)
    serializer.dump(value)
    return file.finish(tuple(serializer.tables))


def serialize_with_constants(
    value: Any, notice: Callable[[Any], Any], constants: Mapping[int, str]
) -> tuple[Serialized, dict[int, Any]]:
    """With the name of a constant in the place of each object whose id is there.

    Also gives the objects that were pickled, by id.
    """

    class Around(_Serializer):
        def persistent_id(self, thing: Any) -> str | None:
            return None if thing is value else constants.get(id(thing))

    serializer = (Around if constants else _Serializer)(file := io.BytesIO(), notice)
    serializer.dump(value)
    objects = {number: thing for number, (_, thing) in serializer.memo.copy().items()}
    return Serialized(file.getvalue(), tuple(serializer.tables)), objects


def deserialize(serialized: Serialized, follow: Callable[..., Any], base: Any = Unpickler) -> Any:
    """`follow` is given the arguments of each `link`, and returns its value."""

    def read(kind: str, *address: Any) -> Any:
        if kind not in ("frame", "table"):
            return follow(kind, *address)
        table = from_arrow_file(serialized.tables[address[0]])
        return table if kind == "table" else writable(table.to_pandas())

    class Deserializer(base):  # type: ignore[misc]
        def persistent_load(self, name: str) -> Any:
            return follow("constant", name)

        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return read if found is link else found

    file = follow("parts", keys) if (keys := serialized.parts) else io.BytesIO(serialized.pickled)
    return Deserializer(file).load()


def writable(frame: Any) -> Any:
    """Arrow leaves the codes of a categorical column in its own buffer, which is read-only."""
    for at, dtype in enumerate(frame.dtypes):
        if dtype.name == "category" or getattr(dtype, "tz", None):
            frame.isetitem(at, frame.iloc[:, at].copy())
    return frame


def to_bytes(serialized: Serialized) -> bytes:
    """As one run of bytes: a line with the size of each table, the tables, and the pickle."""
    sizes = " ".join(str(len(table)) for table in serialized.tables)
    return b"".join([f"{sizes}\n".encode(), *serialized.tables, serialized.pickled])


def from_bytes(data: bytes) -> Serialized:
    at, tables = data.index(b"\n") + 1, []
    for size in map(int, data[:at].split()):
        tables.append(data[at : at + size])
        at += size
    return Serialized(data[at:], tuple(tables))
