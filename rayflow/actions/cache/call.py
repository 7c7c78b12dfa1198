"""A cached step with its arguments: its key, and what else must hold for an earlier value to stand."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from rayflow.actions.cache import app_files
from rayflow.actions.cache.code import Reach
from rayflow.actions.cache.contents import SIZE, Contents, UncacheableError, digest
from rayflow.actions.cache.file_states import FileStates, may_name_a_file
from rayflow.actions.cache.named_files import NamedFiles
from rayflow.actions.context import ActionContext
from rayflow.authoring import nominal, run_reads
from rayflow.authoring.arguments import StoredList
from rayflow.model import runtime_env
from rayflow.model.cache import Origin
from rayflow.model.errors import RayflowError

_FORMAT = 1
"""Raise it if a change here could give an earlier key another meaning."""
_MOST_OUTPUTS = 1000


def is_cached(ctx: ActionContext) -> bool:
    return "cache" in ctx.action.body.attributes


def say_why_not(ctx: ActionContext, error: UncacheableError) -> None:
    ctx.say(f"Not cached: {error}")


class CachedCall:
    """For a map, the arguments are the fixed ones. Make it inside `running_users_code`, before the call."""

    def __init__(self, ctx: ActionContext, function: Callable[..., Any], arguments: Any) -> None:
        self._run_id, self._made_at, self._root = ctx.run_id, time.time(), ctx.app.root
        seconds = json.loads(ctx.action.body.attributes["cache"])
        self._oldest = 0 if seconds is True else self._made_at - seconds
        self._reached: dict[int, tuple[Any, Reach]] = {}
        contents, own = self._contents(), Reach(function, self._root)
        given = contents.of(arguments)
        reached = [own, *(reach for _, reach in self._reached.values())]
        self._names = set[str]().union(*(each.names for each in reached))
        self._uses_secrets = "secret" in self._names
        self.key = digest(own.digest + given + digest(ascii(self._setting(ctx)).encode()))
        self._hasher = hashlib.blake2b(self.key, digest_size=SIZE)
        self._files = NamedFiles(
            ctx.files,
            paths=self._outside_app(contents.paths),
            texts=self._outside_app(contents.texts),
            in_code=self._outside_app(text for each in reached for text in each.texts),
        )

    def _contents(self) -> Contents:
        return Contents(self._of_code, str(self._root))

    def _of_code(self, thing: Any) -> bytes:
        if id(thing) not in self._reached:
            self._reached[id(thing)] = thing, Reach(thing, self._root)
        return self._reached[id(thing)][1].digest

    def _outside_app(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not name.startswith(str(self._root))]

    def _setting(self, ctx: ActionContext) -> tuple[Any, ...]:
        spec, (at, zone) = ctx.spec, nominal.present()
        environment = runtime_env.merged(spec.code.runtime_env, ctx.action.policy.runtime_env)
        return (
            _FORMAT,
            app_files.of_data(self._root),
            app_files.of_packages(),
            json.dumps([environment, spec.mounts], sort_keys=True, default=str),
            spec.workdir if spec.workdir and Path(spec.workdir).is_dir() else None,
            (at.isoformat(), zone) if "nominal_time" in self._names else None,
            at.date() if "nominal_date" in self._names else None,
        )

    def item_key(self, item: Any, states: FileStates) -> tuple[bytes, dict[str, str]]:
        """Also returns the state of each file that the item names."""
        hasher = self._hasher.copy()
        if type(item) is str:  # The usual item, for which the general way would cost more than its file does.
            files = {item: states.of(item)} if may_name_a_file(item) else {}
            hasher.update(f"text {files.get(item)}\0{item}".encode(errors="surrogatepass"))
            return hasher.digest(), files
        hasher.update((contents := self._contents()).of(item))
        files = {}
        if contents.texts or contents.paths:
            for name in (*contents.paths, *filter(may_name_a_file, contents.texts)):
                files[name] = states.of(name)
            # Sorted, since the item may be a set.
            hasher.update("\0".join([files[name] for name in sorted(files)]).encode())
        return hasher.digest(), files

    def stands(self, ctx: ActionContext, origin: Origin) -> bool:
        """Whether a value with the same key and this origin is what the call would give now."""
        try:
            return (
                origin.made_at >= self._oldest
                and origin.files == self._files.of_inputs(origin.outputs)
                and self._files.are_intact(origin.outputs)
                and all(_of_secret(ctx.secrets.fetch(n)) == was for n, was in origin.secrets.items())
            )
        except (UncacheableError, RayflowError):  # Such as a secret that is gone.
            return False

    def watching(self) -> AbstractContextManager[None]:
        """Wraps each call."""
        return self._files.watching()

    def check_reads(self, reads: set[str]) -> None:
        """Raises if a call that has used these of `run_reads` cannot be reused."""
        in_key = {run_reads.DATE} if "nominal_date" in self._names else set()
        in_key |= {run_reads.DATE, run_reads.TIME} if "nominal_time" in self._names else set()
        for what in sorted(reads - in_key):
            raise UncacheableError(f"it has {what}")

    def origin(self, ctx: ActionContext, returned: Iterable[str] = ()) -> Origin:
        """That of the values which it has given so far. `returned` are the files that they name."""
        if len(outputs := self._files.outputs(self._outside_app(returned))) > _MOST_OUTPUTS:
            raise UncacheableError(f"it has returned or written more than {_MOST_OUTPUTS:,} named files")
        self._uses_secrets |= bool(ctx.secrets.fetched)
        # All of this worker's: a setup, or a function behind `functools.cache`, fetches its secret once.
        fetched = run_reads.secrets.copy() if self._uses_secrets else {}
        secrets = {name: _of_secret(value) for name, value in fetched.items()}
        return Origin(self._run_id, self._made_at, self._files.of_inputs(outputs), outputs, secrets)


def _of_secret(value: str) -> str:
    return digest(value.encode(errors="surrogatepass")).hex()


class Mentions:
    """What a value refers to outside itself, as noticed while it is pickled."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self._kept_elsewhere: str | None = None

    def notice(self, thing: Any) -> None:
        kind = type(thing)
        if issubclass(kind, Path) or (kind is str and may_name_a_file(thing)):
            self.files.append(str(thing))
        elif issubclass(kind, StoredList):
            self._kept_elsewhere = "the results of a map"
        elif kind.__module__.partition(".")[0] == "ray":
            self._kept_elsewhere = f"Ray's {kind.__name__}"

    def check(self) -> None:
        if self._kept_elsewhere:
            raise UncacheableError(f"it has returned {self._kept_elsewhere}, whose files stay with this run")
