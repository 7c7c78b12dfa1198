"""Which of a folder's files are its code.

A `.gitignore` plays no part: it lists what is built, such as an app's jars, and a run needs those.
"""

import logging
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from rayflow.files.text_files import read_text
from rayflow.model.errors import InputError

IGNORE_FILE = ".rayflowignore"
MAX_CODE_BYTES = 512 * 2**20
MAX_CODE_FILES = 20_000
_CLUTTER = """
    .git/ .hg/ .svn/ .rayflow/ __pycache__/ *.pyc .venv/ .tox/ node_modules/ .*_cache/ .ipynb_checkpoints/
    .DS_Store rayflow.toml
"""
_SECRETS = (
    ".env",
    ".env.*",
    ".netrc",
    ".aws/",
    ".ssh/",
    "id_rsa",
    "id_ecdsa",
    "id_ed25519",
    "*.key",
    "*.pem",
)
_DEFAULTS = [*_CLUTTER.split(), *_SECRETS]
_STAGED_WHOLE = re.compile(r"([\w.-]+)/?(?:#[^<]*)?\s*</(?:file|archive)>")
_MOST_READ = 2**20
_log = logging.getLogger(__name__)


def folder_contents(folder: Path, *, without: Collection[Path] = ()) -> dict[str, Path]:
    """Lists a folder's files, without ignored ones, virtual environments and the folders in `without`."""
    contents: dict[str, Path] = {}
    size = 0
    for name, path in code_in(folder, without):
        contents[name] = path
        size += path.stat().st_size
        if size > MAX_CODE_BYTES or len(contents) > MAX_CODE_FILES:
            limit = f"{MAX_CODE_BYTES // 2**20} MB" if size > MAX_CODE_BYTES else f"{MAX_CODE_FILES:,} files"
            raise InputError(
                f"{folder} holds more than {limit}, the most that a run's code may have (reached at {name}). "
                f"Give the app a folder of its own, or list data in {folder / IGNORE_FILE}"
            )
    return contents


def is_secret(path: Path) -> bool:
    """Whether a file of this name is left out of an app's code as a possible secret."""
    return _Rules().excluding(path.name) in _SECRETS


def code_in(folder: Path, without: Collection[Path]) -> Iterator[tuple[str, Path]]:
    """Yields each file with its relative path. Possible secrets are left out, with a warning."""
    code, secrets = {}, {}
    for name, path, is_secret in _walk(folder, {path.resolve() for path in without}):
        if is_secret:
            secrets[name] = path
        else:
            code[name] = path
            yield name, path
    for name in _wanted_by_oozie(secrets, code) if secrets else ():
        yield name, secrets.pop(name)
    if names := list(secrets):
        _log.warning(
            "left out of the app's code, as possible secrets: %s. In %s, !NAME takes a file in, "
            "and NAME leaves it out without this warning",
            ", ".join(map(ascii, names[:10])) + (f" and {len(names) - 10:,} more" if names[10:] else ""),
            IGNORE_FILE,
        )


def _walk(folder: Path, skipped: set[Path]) -> Iterator[tuple[str, Path, bool]]:
    """Yields name, path and whether it may be a secret. A folder of secrets is one entry, with a slash."""
    rules = _Rules()
    for top, folders, files in os.walk(folder, followlinks=True):
        here = Path(top)
        above = [(folder / step).resolve() for step in (here / "_").relative_to(folder).parents]
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        rules.read(prefix, here / IGNORE_FILE)
        entered = []
        for name in sorted(folders):
            if (default := rules.excluding(f"{prefix}{name}/")) is None:
                real = (here / name).resolve()
                leads_back_up = any(step.is_relative_to(real) for step in above)
                if not (real in skipped or leads_back_up or (real / "pyvenv.cfg").exists()):
                    entered.append(name)
            elif default in _SECRETS and not (here / name / "pyvenv.cfg").exists():
                yield f"{prefix}{name}/", here / name, True
        folders[:] = entered
        for name in sorted(files):
            default, path = rules.excluding(prefix + name), here / name
            if (default is None or default in _SECRETS) and path.is_file():
                is_certificate = default == "*.pem" and "PRIVATE KEY" not in _text_of(path)
                yield prefix + name, path, not (default is None or is_certificate)


class _Rules:
    """Ignore patterns. As with git, each folder may have its own, and the nearest match decides."""

    def __init__(self) -> None:
        from pathspec import GitIgnoreSpec  # Most commands pack no code.

        self._parse = GitIgnoreSpec.from_lines
        self._by_prefix = {"": self._parse(_DEFAULTS)}

    def read(self, prefix: str, file: Path) -> None:
        if not file.is_file():
            return
        own = read_text(file, _MOST_READ).splitlines()
        try:
            self._by_prefix[prefix] = self._parse([*_DEFAULTS, *own])
        except (ValueError, re.error) as error:
            raise InputError(f"{file} must hold the patterns of a .gitignore: {error}") from None

    def excluding(self, name: str) -> str | None:
        """Returns the default pattern that excludes `name`, "" if a user's pattern does, or else None."""
        default = None
        for prefix, spec in reversed(self._by_prefix.items()):
            if name.startswith(prefix) and (found := spec.check_file(name[len(prefix) :])).index is not None:
                if found.index >= len(_DEFAULTS):
                    return "" if found.include else None
                default = default or _DEFAULTS[found.index]
        return default


def _wanted_by_oozie(secrets: Mapping[str, Path], code: Mapping[str, Path]) -> list[str]:
    """The possible secrets that an app names, as in `<key-path>`, or keeps in a folder that is staged."""
    texts = (_text_of(path) for name, path in code.items() if name.endswith(".xml"))
    if not (definitions := [text for text in texts if "uri:oozie:" in text]):
        return []
    definitions += (
        _text_of(path) for name, path in code.items() if name.endswith((".properties", "-default.xml"))
    )
    text = re.sub(r"(?ms)<!--.*?-->|^[ \t]*#.*?$", "", "\n".join(definitions))
    words, folders = set(re.findall(r"[\w.-]+", text)), {"lib", *_STAGED_WHOLE.findall(text)}
    return [
        name
        for name, path in secrets.items()
        if path.is_file() and (path.name in words or not folders.isdisjoint(name.split("/")[:-1]))
    ]


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_MOST_READ)
    except PermissionError:  # Packing the file reports this, with the remedy.
        return ""
