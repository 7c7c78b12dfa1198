"""The work of `batches.py`, which its peers do with the same functions."""

import asyncio
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.compute as pc

import rayflow as rf


def score(rows: pa.Table) -> pa.Table:
    """A negative number is a bad row."""
    return pa.table({"id": rows["id"], "score": pc.sqrt_checked(rows["x"])})


@rf.step
def count(results):
    return len(results), len(results.failures)


@rf.step
def publish(results, target):
    results.to_parquet(target)
    return len(results), len(results.failures)


@rf.workflow
def scoring(source: str, batch: int, target: str = ""):
    results = rf.step(score, batch=batch, tolerance=100).map(rf.parquet(source))
    return publish(results, target) if target else count(results)


class Embedder:
    def __init__(self, folder):
        from sentence_transformers import SentenceTransformer

        self.model = SentenceTransformer(folder, device="cpu")

    def __call__(self, rows):
        vectors = self.model.encode(rows["text"].to_pylist(), batch_size=64)
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        return pa.table({"id": rows["id"], "vector": column})


def embed(rows: pa.Table, model):
    return model(rows)


@rf.workflow
def embedding(source: str, model: str, batch: int):
    return count(rf.step(embed, batch=batch, setup=lambda: Embedder(model)).map(rf.parquet(source)))


class Client:
    """Keeps its connections, and does so little else that neither side's time is the client's."""

    def __init__(self, url):
        self._address, self._idle = urlsplit(url), []

    async def get(self, path):
        address = self._address.hostname, self._address.port
        reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection(*address)
        writer.write(f"GET /{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        self._idle.append((reader, writer))
        return int(head.split()[1])


async def fetch(page, client):
    return await client.get(page)


@rf.step
def answered(statuses):
    return statuses.count(200)


@rf.workflow
def fetching(url: str, size: int, at_once: int):
    return answered(rf.step(fetch, setup=lambda: Client(url), concurrency=at_once).map(range(size)))
