r"""Exports the table orders to one CSV file for each region.

rayflow run examples/processors/export_shards.py:ExportShards --shards 0=eu,1=us \
    -D database=shop.db -D out=out
"""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

import rayflow as rf


class ExportShards(rf.Processor):
    def pre_process(self, ctx: rf.JobContext) -> None:
        (out := Path(ctx.params["out"])).mkdir(parents=True, exist_ok=True)
        (out / "_SUCCESS").unlink(missing_ok=True)

    def process(self, ctx: rf.JobContext) -> rf.ProcessResult:
        out, uri = Path(ctx.params["out"]), Path(ctx.params["database"]).absolute().as_uri()
        partial = out / f".{ctx.key}"  # The same name on every attempt, so a retry leaves nothing behind.
        with closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as database:
            rows = database.execute(
                "SELECT * FROM orders WHERE region = ? ORDER BY id", [ctx.shard_parameter]
            )
            with partial.open("w", newline="", encoding="utf-8") as file:
                writer, count = csv.writer(file), 0
                writer.writerow(column for column, *_ in rows.description)
                while page := rows.fetchmany(1000):
                    writer.writerows(page)
                    count += len(page)
        partial.replace(out / f"part-{ctx.shard_id}.csv")
        return rf.ProcessResult(True, count)

    def post_process(self, ctx: rf.JobContext) -> rf.ProcessResult | None:
        if not all(shard.succeeded for shard in ctx.task_results):
            return None
        Path(ctx.params["out"], "_SUCCESS").touch()
        return rf.ProcessResult(True, f"{sum(int(shard.result) for shard in ctx.task_results):,} rows")
