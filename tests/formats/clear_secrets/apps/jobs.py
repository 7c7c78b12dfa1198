"""Everything here fails until NOTES is set."""

import os
from dataclasses import dataclass

import rayflow as rf


@dataclass(slots=True)
class Page:
    padding: str
    number: int
    password: str


@rf.step(tolerance=1)
def fetch(page):
    print("fetching", page)
    if page.number == 1 and "NOTES" not in os.environ:
        raise OSError(f"refused {page.password}")
    return page


@rf.step
def check(pages, table, password):
    assert "NOTES" in os.environ
    return [page == Page("x" * 300, number, password) for number, page in enumerate(pages)], len(table)


@rf.workflow
def pages(db_password: str):
    fetched = fetch.map([Page("x" * 300, number, db_password) for number in range(3)])
    return check(fetched, bytes(70_000), db_password)


class Scan(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map([f"{'x' * 182}{ctx.params['api_key']}", "plain"], "page")
        return rf.ProcessResult("NOTES" in os.environ or ctx.task == "plain", ctx.task[182:])

    def reduce(self, ctx):
        return rf.ProcessResult(True, [each.result for each in ctx.task_results])
