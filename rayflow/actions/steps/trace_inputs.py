"""What tracing needs at a submit or a sub-workflow's start: the Oozie apps it names, and JSON parameters."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

from rayflow.authoring.external_steps import OozieApp
from rayflow.files.code_files import folder_contents
from rayflow.model.errors import NotFoundError

_MAX_PARAM = 2**16


@dataclass
class AppPlacer:
    """Collects the files of the Oozie apps that a workflow names, for its snapshot."""

    root: Path
    elsewhere: Sequence[Path]
    """Where a relative path is looked for, if it is not beside the file that names it."""
    without: Collection[Path] = ()
    files: dict[str, Path] = field(default_factory=dict)

    def __call__(self, app: OozieApp) -> str:
        if "://" in app.path:
            return app.path
        given = Path(app.path).expanduser()
        places = (Path(os.path.normpath(base / given)) for base in (app.beside, self.root, *self.elsewhere))
        if (path := next((each for each in places if each.exists()), None)) is None:
            raise NotFoundError(
                f"rf.job: there is no Oozie app at {app.path}; on a gateway, deploy a folder that holds it"
            )
        folder = path if path.is_dir() else path.parent
        outside = Path(f".app-{hashlib.blake2b(os.fsencode(folder), digest_size=8).hexdigest()}")
        inside = folder.relative_to(self.root) if folder.is_relative_to(self.root) else outside
        contents = folder_contents(folder, without=self.without)
        self.files |= {str(inside / name): file for name, file in contents.items()}
        return str(inside / path.relative_to(folder))


def params_as_json(params: Mapping[str, Any]) -> dict[str, Any]:
    """For people to read, and for a rerun to convert back where the annotations allow."""
    return {name: _shown(value) for name, value in params.items()}


def _shown(value: Any) -> Any:
    try:
        text = json.dumps(value, default=_plain, allow_nan=False)
    except (TypeError, ValueError, RuntimeError):  # The last is pydantic's, and a recursion's.
        return f"<{type(value).__name__}>"
    return json.loads(text) if len(text) <= _MAX_PARAM else f"<{type(value).__name__}>"


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, PurePath | Enum):
        return value.value if isinstance(value, Enum) else str(value)
    from pydantic_core import to_jsonable_python

    if (
        hasattr(value, "__iter__")
        and not isinstance(value, set | frozenset)
        and not hasattr(value, "model_dump")
    ):
        raise TypeError  # Reading it might use it up.
    return to_jsonable_python(value)
