"""`rf.parquet`: files as the items of a map."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rayflow.model.errors import InputError


@dataclass(frozen=True, slots=True)
class Parquet:
    uri: str
    columns: tuple[str, ...] | None = None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        from rayflow.authoring.parquet_files import ParquetFiles

        return iter(ParquetFiles.listed(self.uri, self.columns))


def parquet(uri: str | Path, columns: Sequence[str] | None = None) -> Parquet:
    """The rows of Parquet files, as the items of a `map`. Each worker reads its own, by row group.

    Args:
        uri: A file, a folder or a glob. In a folder, names that begin with `_` or `.` are passed over, and
            a subfolder such as `day=2026-01-05` adds a column of text.
        columns: Those to read. By default, all.

    Raises:
        RayflowError: The map fails if there is no such file or column, or if a file changes before it ends.

    Example:
        >>> documents = rf.parquet("s3://lake/docs/", columns=["id", "text"])
    """
    if isinstance(columns, str) or (columns is not None and not len(columns)):
        raise InputError(f"columns takes a list of names, not {columns!r:.60}")
    return Parquet(str(uri) if isinstance(uri, Path) else uri, None if columns is None else tuple(columns))
