"""Checks each order's total, a page to a subtask. The pages are tiny so that there are a million."""

from functools import cached_property
from typing import BinaryIO

import fsspec
from orders import LINE_BYTES

import rayflow as rf


class ScanOrders(rf.MapJobProcessor):
    def process(self, ctx: rf.JobContext) -> rf.ProcessResult:
        page = int(ctx.params["page"])
        if self.is_root_task(ctx):
            return self.map(range(int(ctx.params["first"]), int(ctx.params["rows"]), page), "page")
        self.uri = ctx.params["table"]
        self.table.seek(ctx.task * LINE_BYTES)
        lines = self.table.read(page * LINE_BYTES).splitlines()
        wrong = 0
        for line in lines:
            number, quantity, price, total = line.split(b",")
            if int(quantity) * int(price) != int(total):
                print(f"order {int(number)} has a wrong total")
                wrong += 1
        return rf.ProcessResult(True, f"{len(lines)} checked, {wrong} wrong")

    @cached_property
    def table(self) -> BinaryIO:
        """Each worker has its own processor, so this is opened once for many pages."""
        filesystem, path = fsspec.url_to_fs(self.uri)
        return filesystem.open(path, block_size=2**20)

    def reduce(self, ctx: rf.JobContext) -> rf.ProcessResult:
        checked = wrong = 0
        for page in ctx.task_results:
            if page.succeeded:
                words = page.result.split()
                checked, wrong = checked + int(words[0]), wrong + int(words[2])
        return rf.ProcessResult(True, f"{checked:,} orders, {wrong:,} with a wrong total")
