"""Maps in batches beside Ray Data, and an async map beside plain asyncio, as ratios from one run.

Ray is running on both sides, and has done a small job of the same kind. A run is timed from `rf.run` to its
return, so the start of its own workers counts. Figures are medians, but for memory and the model.
"""

import argparse
import asyncio
import logging
import multiprocessing
import os
import random
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import rayflow as rf
from tests.benchmarks import batch_jobs as jobs
from tests.benchmarks.fanout import peak_memory, show

PARTS = ("rows", "bad", "memory", "model", "requests")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILE_ROWS, CPUS, AT_ONCE = 1_000_000, os.cpu_count(), 200
SPAWN = multiprocessing.get_context("spawn")


def write_numbers(folder, size, bad=0):
    folder.mkdir()
    chance = np.random.default_rng(0)
    negative = chance.choice(size, bad, replace=False)
    for start in range(0, size, FILE_ROWS):
        ids = np.arange(start, min(size, start + FILE_ROWS))
        x = np.where(np.isin(ids, negative), -1, chance.random(len(ids)))
        pq.write_table(pa.table({"id": ids, "x": x}), folder / f"{start:012}.parquet", use_dictionary=False)
    return str(folder)


def write_texts(folder, size):
    folder.mkdir()
    words, chance = Path(__file__).parents[2].joinpath("README.md").read_text().split(), random.Random(0)
    for start in range(0, size, 1000):
        ids = range(start, min(size, start + 1000))
        texts = [" ".join(chance.choices(words, k=8)) for _ in ids]
        pq.write_table(pa.table({"id": ids, "text": texts}), folder / f"{start:012}.parquet")
    return str(folder)


def seconds_of(work, repeats=1):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return median(once() for _ in range(repeats))


def ours(flow, expected, repeats=1, **params):
    def run():
        assert rf.run(flow, params).result == expected

    return seconds_of(run, repeats)


def in_ray_data(source, small, size, repeats, function, options):
    from rayflow.cluster import embedded

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        embedded.prepare_environment()
        embedded.start(folder, CPUS)
        import ray

        ray.data.DataContext.get_current().enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)

        def run(files):
            shutil.rmtree(target := Path(source).with_name("theirs"), ignore_errors=True)
            rows = ray.data.read_parquet(files)
            if isinstance(function, type):  # Small files are read as one block, which only one actor gets.
                rows = rows.repartition(target_num_rows_per_block=2 * options["batch_size"])
            rows.map_batches(function, batch_format="pyarrow", **options).write_parquet(str(target))
            return sum(pq.read_metadata(each).num_rows for each in target.iterdir())

        def checked():
            assert run(source) == size

        run(small)
        seconds = seconds_of(checked, repeats)
        ray.shutdown()
    return seconds


def theirs(*arguments, **options):
    """In a process of its own, since it starts a Ray."""
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(in_ray_data, *arguments, options).result()


def against_ray_data(source, small, given):
    size, repeats = given.rows, given.repeats
    for batch in (2000, 100_000):
        peer = theirs(source, small, size, repeats, jobs.score, batch_size=batch)
        for what, target in (("stored", ""), ("and published", f"{source}-published")):
            seconds = ours(jobs.scoring, (size, 0), repeats, source=source, batch=batch, target=target)
            detail = f"{size / seconds:,.0f}/s against {size / peer:,.0f}/s"
            show(f"{size:,} rows by {batch:,}, {what}", f"{peer / seconds:.2f} times", "2, aim 4", detail)


def with_bad_rows(folder, source, given):
    bad, size = write_numbers(folder / "bad", given.rows, 100), given.rows
    cases = ((bad, 100), (source, 0))
    times = [
        [ours(jobs.scoring, (size, count), source=files, batch=2000) for files, count in cases]
        for _ in range(given.repeats)
    ]
    seconds, clean = map(median, zip(*times, strict=True))
    detail = f"{seconds:.2f} s against {clean:.2f} s"
    show("100 bad rows, against none", f"{seconds / clean:.2f} times", "1.5 at most, aim 1.1", detail)


def memory(folder, source, size):
    """The larger source has ten links to each file."""
    (many := folder / "many").mkdir()
    for copy in range(10):
        for file in Path(source).iterdir():
            (many / f"{copy}-{file.name}").hardlink_to(file)
    peaks = []
    for files, rows in ((source, size), (str(many), 10 * size)):
        with peak_memory() as peak:
            seconds = ours(jobs.scoring, (rows, 0), source=files, batch=2000)
        peaks.append(peak.size / 1e6)
    detail = f"{peaks[1]:.0f} MB against {peaks[0]:.0f} MB; {rows / seconds:,.0f} rows/s; {peak.name}"
    show(f"{rows:,} rows: peak memory", f"{peaks[1] / peaks[0]:.2f} times", "1.2 at most, aim 1.0", detail)


def model(folder, size, name):
    """An actor that asks for a CPU on each core would leave none for Ray Data's own reads and writes."""
    source, small = write_texts(folder / "texts", size), write_texts(folder / "few-texts", 10)
    actors = {"fn_constructor_args": [name], "concurrency": CPUS, "num_cpus": 0.5, "batch_size": 256}
    peer = theirs(source, small, size, 1, jobs.Embedder, **actors)
    seconds = ours(jobs.embedding, (size, 0), source=source, model=name, batch=256)
    detail = f"{size / seconds:,.0f}/s against {size / peer:,.0f}/s"
    show(f"{size:,} texts through a model", f"{peer / seconds:.2f}", "0.95, aim 1.05", detail)


def serve(port):
    async def answer(reader, writer):
        while await reader.read(4096):
            await asyncio.sleep(0.05)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    async def forever():
        server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=1024)
        port.put(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(forever())


def requests(size, repeats):
    async def plain():
        client, pages = jobs.Client(url), iter(range(size))

        async def work():
            return [await jobs.fetch(page, client) for page in pages]

        assert sum(map(len, await asyncio.gather(*(work() for _ in range(AT_ONCE))))) == size

    (server := SPAWN.Process(target=serve, args=[port := SPAWN.Queue()], daemon=True)).start()
    url = f"http://127.0.0.1:{port.get()}"
    peer = seconds_of(lambda: asyncio.run(plain()), repeats)
    seconds = ours(jobs.fetching, size, repeats, url=url, size=size, at_once=AT_ONCE)
    server.kill()
    detail = f"{size / seconds:,.0f}/s against {size / peer:,.0f}/s"
    show(f"{size:,} requests, {AT_ONCE} at once", f"{peer / seconds:.2f}", "0.8, aim 0.95", detail)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.batches", description=__doc__)
    parser.add_argument("--only", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--texts", type=int, default=20_000)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    given = parser.parse_args()
    parts = given.only.split(",")
    with tempfile.TemporaryDirectory() as name:
        os.environ["RAYFLOW_HOME"] = str((folder := Path(name)) / "home")
        source, small = write_numbers(folder / "rows", given.rows), write_numbers(folder / "few", 10_000)
        ours(jobs.scoring, (10_000, 0), source=small, batch=2000)
        if "rows" in parts:
            against_ray_data(source, small, given)
        if "bad" in parts:
            with_bad_rows(folder, source, given)
        if "memory" in parts:
            memory(folder, source, given.rows)
        if "model" in parts:
            model(folder, given.texts, given.model)
        if "requests" in parts:
            requests(given.requests, given.repeats)
        rf.api.running._default()._client.close()  # Before its home folder goes.


if __name__ == "__main__":
    main()
