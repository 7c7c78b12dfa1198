"""A task's folder and processes on its node, and their removal when the task could not do it itself."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import psutil

from rayflow.cluster import ray_internals
from rayflow.model.run import MARK_VARIABLE
from rayflow.protocol.messages import SweepResult
from rayflow.worker import attempt_log

PROGRESS_FILE = "progress"


def node_folder(store_id: str) -> Path:
    return ray_internals.temp_folder() / "rayflow" / store_id


def code_folder(store_id: str) -> Path:
    """Where this node unpacks snapshots."""
    return node_folder(store_id) / "code"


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


def kill(store_id: str, mark: str) -> list[Path]:
    """Kills the workers and processes of all tasks whose mark starts so, and returns their folders."""
    folders = [folder for folder in node_folder(store_id).glob("tasks/*") if folder.name.startswith(mark)]
    for folder in folders:
        with suppress(psutil.Error, OSError):
            worker = psutil.Process(int(folder.suffix[1:]))
            # A later process can have the same id, and would be younger than the folder.
            if worker.pid != os.getpid() and worker.create_time() <= folder.stat().st_mtime + 1:
                worker.kill()
    end_processes(store_id, mark)
    return folders


def sweep(store_id: str, mark: str) -> SweepResult:
    """Kills those tasks, reads what they have left in their folders, and removes the folders."""
    result, folders = SweepResult(), kill(store_id, mark)
    for folder in folders:
        if (folder / PROGRESS_FILE).is_file():
            from rayflow.actions.fanout.progress_file import running_subtasks  # It loads NumPy.

            with suppress(ValueError):  # The worker died while it made the file.
                result.suspects = running_subtasks(folder / PROGRESS_FILE)
        result.log += attempt_log.unsent(folder)
        remove(folder)
    return result


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # An action can leave folders that are not writable.
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
