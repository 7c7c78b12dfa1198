"""Compresses each *.log file that is moved into a folder, until it is killed. A kill never cuts a file short.

rayflow run examples/processors/compress_inbox.py:CompressInbox -D folder=inbox --grace 1m
"""

import gzip
import shutil
import threading
from pathlib import Path

import rayflow as rf


class CompressInbox(rf.Processor):
    def __init__(self) -> None:
        self.stopping = threading.Event()

    def process(self, ctx: rf.JobContext) -> rf.ProcessResult:
        count = 0
        while not self.stopping.is_set():
            if path := min(Path(ctx.params["folder"]).glob("*.log"), default=None):
                with path.open("rb") as plain, gzip.open(f"{path}.gz", "wb") as packed:
                    shutil.copyfileobj(plain, packed)
                path.unlink()
                count += 1
            else:
                self.stopping.wait(5)
        print(f"stopped after {count} files")
        return rf.ProcessResult(True, count)

    def kill(self, ctx: rf.JobContext) -> None:
        """Runs on another thread, and ends the wait at once. A loop that never waits can read ctx.killed."""
        self.stopping.set()
