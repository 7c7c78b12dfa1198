"""What a task leaves on its node while it runs, and how that is cleared when it could not do so itself."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from rayflow.model.run import MARK_VARIABLE
from rayflow.worker import attempt_log

NOTE = "note"


@dataclass(slots=True)
class Remains:
    suspects: dict[int, float] = field(default_factory=dict)
    """What a batch had under way."""
    log: bytes = field(default=b"", repr=False)
    """What never reached storage, and is not masked."""


def task_folder(base: Path, mark: str) -> Path:
    return base / "tasks" / f"{mark}{os.getpid()}"


def end_processes(store_id: str, mark: str) -> None:
    """Kills every process whose mark starts so, and returns when they are gone."""
    prefix = f"{store_id}/{mark}"
    while marked := [each for each in psutil.process_iter() if _mark_of(each).startswith(prefix)]:
        for process in marked:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


def _mark_of(process: psutil.Process) -> str:
    """A dead process has no environment, and so no mark."""
    with suppress(psutil.Error, OSError):
        if process.pid != os.getpid():
            return process.environ().get(MARK_VARIABLE, "")
    return ""


def sweep(base: Path, store_id: str, mark: str) -> Remains:
    """Ends those tasks' workers and processes."""
    remains = Remains()
    folders = [folder for folder in base.glob("tasks/*") if folder.name.startswith(mark)]
    for folder in folders:
        with suppress(psutil.Error, OSError):
            worker = psutil.Process(int(folder.suffix[1:]))
            # A later process can have the same id, and would be younger than the folder.
            if worker.pid != os.getpid() and worker.create_time() <= folder.stat().st_mtime + 1:
                worker.kill()
    end_processes(store_id, mark)
    for folder in folders:
        if (folder / NOTE).is_file():
            from rayflow.actions.fanout.progress_file import under_way

            with suppress(ValueError):  # The worker died while it made the note.
                remains.suspects = under_way(folder / NOTE)
        remains.log += attempt_log.unsent(folder)
        remove(folder)
    return remains


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # An action can leave folders that are not writable.
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
