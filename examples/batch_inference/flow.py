"""Embeds a folder of Parquet documents, two thousand at a call, with a record of each document.

python examples/batch_inference/documents.py docs        # sample data, with three bad rows
rayflow run examples/batch_inference/flow.py:nightly -D source=docs -D target=vectors
"""

import zlib

import numpy as np
import pyarrow as pa

import rayflow as rf

WIDTH = 64


class Model:
    """Averages a random vector for each word. A real one, such as a SentenceTransformer, is used alike."""

    def __init__(self) -> None:
        self.vectors = np.random.default_rng(0).standard_normal((2**14, WIDTH), np.float32)

    def encode(self, texts: list[str]) -> np.ndarray:
        return np.stack([self._encode(text) for text in texts])

    def _encode(self, text: str) -> np.ndarray:
        if not (words := text.split()):
            raise ValueError("the document has no words")
        return self.vectors[[zlib.crc32(word.encode()) % len(self.vectors) for word in words]].mean(axis=0)


@rf.step(batch=2000, setup=Model, tolerance=5)
def embed(rows: pa.Table, model: Model) -> dict:
    return {"id": rows["id"], "vector": model.encode(rows["text"].to_pylist())}


@rf.step
def publish(vectors: rf.Results, target: str) -> dict:
    vectors.to_parquet(target)
    return {"documents": len(vectors), "left out": [failure.items[0][0] for failure in vectors.failures]}


@rf.workflow(schedule=rf.Cron("0 3 * * *"))
def nightly(source: str, target: str) -> dict:
    return publish(embed.map(rf.parquet(source, columns=["id", "text"])), target)
