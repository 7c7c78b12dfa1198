"""Writes sample documents to a folder, of which three are empty: python documents.py FOLDER [COUNT]"""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

FILES = 4


def write(folder: Path, count: int = 400_000) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    empty = {17, count // 2, count - 1}
    for part in range(FILES):
        ids = range(part * count // FILES, (part + 1) * count // FILES)
        texts = ["" if n in empty else f"order {n} of customer {n % 977} went to shop {n % 31}" for n in ids]
        pq.write_table(pa.table({"id": ids, "text": texts}), folder / f"part-{part}.parquet")


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))
