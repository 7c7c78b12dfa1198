"""What a command such as `hadoop` or `hive`, called by an action's script, knows of that action."""

import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from rayflow.files.app_files import AppFiles
from rayflow.files.filesystem import Files
from rayflow.model.site import Site

VARIABLE = "RAYFLOW_COMMANDS"
"""Names the attempt's folder that has `bin/` with the commands, and the two files below."""
STATE_FILE = "action.pickle"
REFUSALS_FILE = "refusals.txt"


@dataclass(frozen=True, slots=True)
class ScriptEnv:
    files: Files
    """The run's mounts, with the action's name node and user."""
    app: AppFiles
    site: Site
    """Without its mail settings."""

    def save(self, folder: Path) -> None:
        """The folder must be private to the worker's user, since a mount can hold a password."""
        (folder / STATE_FILE).write_bytes(pickle.dumps(self))


def load() -> ScriptEnv:
    env: ScriptEnv = pickle.loads((own_folder() / STATE_FILE).read_bytes())
    return env


def own_folder() -> Path:
    if VARIABLE not in os.environ:
        sys.exit("this command works only in a script that a rayflow action runs")
    return Path(os.environ[VARIABLE])


def refuse(command: str, remedy: str) -> NoReturn:
    """Ends a command that cannot be supplied. The action fails, whatever its script does with the status."""
    message = f"`{command}` is not available: {remedy}"
    with (own_folder() / REFUSALS_FILE).open("a", encoding="utf-8", errors="replace") as file:
        file.write(message.replace("\n", " ") + "\n")
    print(message, file=sys.stderr)
    sys.exit(127)
