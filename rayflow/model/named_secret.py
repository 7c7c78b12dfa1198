"""A secret that jobs ask for by name."""

import os
import re
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rayflow.model.errors import InputError

MAX_BYTES = 2**16
NAME = re.compile(r"\w[\w./-]{0,199}", re.ASCII)


@dataclass(frozen=True, slots=True)
class NamedSecret:
    name: str
    kind: Literal["value", "variable", "file"]
    text: str = field(repr=False)
    """The value, or the name of the environment variable or the path of the file that has it on a worker."""

    def value(self) -> str:
        """Reads the current value on this host. A file's last line break is dropped."""
        if self.kind == "value":
            return self.text
        where = f"the secret '{self.name}' is the {self.kind} {self.text}, which"
        if self.kind == "variable":
            if not (found := os.environ.get(self.text)):
                raise InputError(f"{where} is not set on {socket.gethostname()}")
            return found
        try:
            with Path(self.text).open(encoding="utf-8-sig", newline="") as file:
                found = file.read(MAX_BYTES + 1)
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise InputError(f"{where} cannot be read on {socket.gethostname()}: {cause}") from None
        if not 0 < len(found := without_line_break(found)) <= MAX_BYTES:
            raise InputError(f"{where} is empty or over {MAX_BYTES // 1024} KB on {socket.gethostname()}")
        return found


def without_line_break(text: str) -> str:
    """Drops the final line break that an editor or `echo` adds."""
    return text.removesuffix("\n").removesuffix("\r")


def check_name(name: object) -> str:
    # Not quoted, since a value that was typed in the name's place must not be shown.
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise InputError(
            "a secret's name has up to 200 letters, digits and . _ - /, and begins with a letter"
        )
    return name
