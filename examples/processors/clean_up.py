"""Removes old *.tmp files from one folder on every node.

rayflow run examples/processors/clean_up.py:CleanUp --mode broadcast -D folder=/var/tmp/reports -D days=7
"""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import rayflow as rf


class CleanUp(rf.Processor):
    def pre_process(self, ctx: rf.JobContext) -> rf.ProcessResult | None:
        if not Path(ctx.params.get("folder", "")).is_absolute():
            return rf.ProcessResult(False, "give the folder's absolute path: -D folder=/...")
        return None

    def process(self, ctx: rf.JobContext) -> rf.ProcessResult:
        cutoff = ctx.schedule_time - timedelta(days=float(ctx.params.get("days", 7)))
        freed = 0
        for path in Path(ctx.params["folder"]).glob("*.tmp"):
            with suppress(FileNotFoundError):  # Nodes may share the folder.
                if path.is_file() and (details := path.lstat()).st_mtime < cutoff.timestamp():
                    path.unlink()
                    freed += details.st_size
        return rf.ProcessResult(True, freed)

    def post_process(self, ctx: rf.JobContext) -> rf.ProcessResult:
        freed = [int(node.result) for node in ctx.task_results if node.succeeded]
        return rf.ProcessResult(
            True, f"{sum(freed):,} bytes freed on {len(freed)} of {len(ctx.task_results)} nodes"
        )
