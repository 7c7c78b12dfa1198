"""Finds the files in a tree that have the same content. Each folder maps its folders and its files.

rayflow run examples/processors/walk_folder.py:WalkFolder -D folder=.
"""

import hashlib
from collections import Counter
from pathlib import Path

import rayflow as rf


class WalkFolder(rf.MapJobProcessor):
    def process(self, ctx: rf.JobContext) -> rf.ProcessResult:
        if ctx.task_name == "file":
            with ctx.task.open("rb") as file:
                return rf.ProcessResult(True, hashlib.file_digest(file, "sha256").hexdigest())
        folder = Path(ctx.params["folder"]).absolute() if self.is_root_task(ctx) else ctx.task
        entries = [entry for entry in folder.iterdir() if not entry.is_symlink()]
        self.map(filter(Path.is_dir, entries), "folder")
        return self.map(filter(Path.is_file, entries), "file")

    def labels(self, task: Path) -> dict[str, str]:
        """For `rayflow subtasks ID --label suffix=.csv`."""
        return {"suffix": task.suffix}

    def reduce(self, ctx: rf.JobContext) -> rf.ProcessResult:
        copies = Counter(each.result for each in ctx.task_results if each.name == "file" and each.succeeded)
        return rf.ProcessResult(
            True, f"{copies.total():,} files, {copies.total() - len(copies):,} duplicates"
        )
