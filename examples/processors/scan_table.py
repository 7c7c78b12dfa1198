"""Finds the orders whose total is wrong, a range of ids to a subtask.

rayflow run examples/processors/scan_table.py:ScanTable -D database=shop.db
"""

import sqlite3
from pathlib import Path

import rayflow as rf


class ScanTable(rf.MapJobProcessor):
    """Reads the table orders (id, quantity, price, total)."""

    connection: sqlite3.Connection | None = None

    def process(self, ctx: rf.JobContext) -> rf.ProcessResult:
        if self.connection is None:  # Each worker thread has its own processor, and so its own connection.
            uri = Path(ctx.params["database"]).absolute().as_uri()
            self.connection = sqlite3.connect(f"{uri}?mode=ro", uri=True)
        if self.is_root_task(ctx):
            first, last = self.connection.execute("SELECT min(id), max(id) FROM orders").fetchone()
            page = int(ctx.params.get("page", 1000))
            starts = () if first is None else range(first, last + 1, page)
            return self.map((range(start, start + page) for start in starts), "page")
        query = "SELECT id, quantity * price IS total FROM orders WHERE id >= ? AND id < ?"
        rows = self.connection.execute(query, (ctx.task.start, ctx.task.stop)).fetchall()
        wrong = [number for number, is_right in rows if not is_right]
        for number in wrong:
            print(f"order {number} has a wrong total")  # `rayflow subtasks ID --search wrong` finds these.
        return rf.ProcessResult(True, f"{len(rows)} {len(wrong)}")

    def reduce(self, ctx: rf.JobContext) -> rf.ProcessResult:
        checked = wrong = 0
        for page in ctx.task_results:
            if page.succeeded:
                rows, bad = map(int, page.result.split())
                checked, wrong = checked + rows, wrong + bad
        return rf.ProcessResult(True, f"{checked:,} orders, {wrong:,} with a wrong total")
