"""Ray Datasets as steps' values. Their blocks are saved as Parquet, since Ray's copies die with a worker."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import ray.data

from rayflow.store import checksums
from rayflow.store.arrow_io import read_as_written
from rayflow.store.storage import Storage


def save(dataset: Any, storage: Storage, folder: str) -> tuple[str, ...]:
    """Runs the Dataset, and returns the keys of its files. One block at a time is in this process."""
    keys = []
    for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        pq.write_table(block, sink := pa.BufferOutputStream(), compression="zstd")
        keys.append(checksums.save_parquet(storage, folder, sink.getvalue().to_pybytes()))
    return tuple(keys)


def load(keys: Sequence[str], read: Callable[[str], bytes]) -> Any:
    """A Dataset whose own tasks read the files when it is used."""
    files = ray.data.from_items(list(keys), override_num_blocks=len(keys) or None)
    files.context.execution_options.preserve_order = True
    return files.map_batches(partial(_read, read=read), batch_size=1, batch_format="pyarrow")


def _read(files: pa.Table, read: Callable[[str], bytes]) -> pa.Table:
    return read_as_written(checksums.load_parquet(read, files["item"][0].as_py()))
