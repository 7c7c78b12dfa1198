"""A cached step with its arguments: its key, and what else must hold for an earlier value to stand."""

import hashlib
import inspect
import json
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

from rayflow.actions.cache import app_files, file_events, variables
from rayflow.actions.cache.code import Reach
from rayflow.actions.cache.contents import SIZE, Contents, UncacheableError, digest
from rayflow.actions.cache.file_states import FileStates, may_name_a_file
from rayflow.actions.cache.found_files import FoundFiles, describe_change, is_in_state
from rayflow.actions.cache.named_files import NamedFiles
from rayflow.actions.context import ActionContext
from rayflow.authoring import nominal, run_reads
from rayflow.authoring.setups import Setup
from rayflow.model import runtime_env
from rayflow.model.cache import Origin
from rayflow.model.errors import RayflowError
from rayflow.model.graph import Action

_FORMAT = 2
"""Raise it if a change here could give an earlier key another meaning."""


def is_cached(ctx: ActionContext) -> bool:
    return "cache" in ctx.action.body.attributes


def say_why_not(ctx: ActionContext, error: UncacheableError) -> None:
    ctx.say(f"Not cached: {error}")


def watching_setups(ctx: ActionContext) -> AbstractContextManager[None]:
    """Also for a step that is not cached, since one that is may be given what its setup has made."""
    actions = (each for each in ctx.spec.workflow.nodes.values() if isinstance(each, Action))
    if any("cache" in each.body.attributes for each in actions):
        return file_events.listening(_kept(ctx.app.root).note)
    return nullcontext()


@cache
def _kept(root: Path) -> FoundFiles:
    """What this worker has read once for many calls, in a setup or in a function that keeps its value."""
    return FoundFiles(str(root))


class CachedCall:
    """For a map, the arguments are the fixed ones. Make it inside `running_users_code`, before the call."""

    def __init__(
        self, ctx: ActionContext, function: Callable[..., Any], arguments: tuple[Any, Mapping[str, Any]]
    ) -> None:
        self._run_id, self._made_at, self._root = ctx.run_id, time.time(), ctx.app.root
        seconds = json.loads(ctx.action.body.attributes["cache"])
        self._oldest = 0 if seconds is True else self._made_at - seconds
        self._reached: dict[int, tuple[Any, Reach]] = {}
        contents, own = self._contents(), Reach(function, self._root)
        given = contents.of(arguments)
        reached = [own, *(reach for _, reach in self._reached.values())]
        self._names = set[str]().union(*(each.names for each in reached))
        self._memoised = [*contents.memoised, *(one for each in reached for one in each.memoised)]
        keepers = [getattr(inspect.unwrap(each), "__code__", None) for each in self._memoised]
        keepers += (code for each in reached for code in each.keepers)
        file_events.within.update((code, _kept(self._root).note) for code in keepers if code)
        self._uses_kept = bool(keepers) or any(type(each) is Setup for each in arguments[1].values())
        self._folder, self._stamps = f"{Path.cwd()}/", FileStates(ctx.files)
        self._filesystems = ctx.files
        self._lock = threading.Lock()
        self._uses_secrets = "secret" in self._names
        self._may_find_app_files = contents.names_app or any(each.may_find_app_files for each in reached)
        texts = [*contents.texts, *(text for each in reached for text in each.texts)]
        environ = variables.named_by(texts) if self._names & variables.READERS else []
        self.key = digest(
            own.digest + given + contents.of(environ) + digest(ascii(self._setting(ctx)).encode())
        )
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
            app_files.of_extensions(self._root),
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
                and self.change_since(origin) is None
                and all(_of_secret(ctx.secrets.fetch(n)) == was for n, was in origin.secrets.items())
            )
        except (UncacheableError, RayflowError):  # Such as a secret that is gone.
            return False

    def change_since(self, origin: Origin) -> str | None:
        """In words, if there is one among the files that it was not given."""
        if origin.app_files and origin.app_files != app_files.of_data(self._root).hex():
            return "one of the app's files that are not Python has changed"
        return self.change_among(origin.found, FileStates(self._filesystems))

    def change_among(self, found: Mapping[str, str], states: FileStates) -> str | None:
        for name, state in found.items():
            place = name if "://" in name or name.startswith("/") else self._folder + name
            with suppress(UncacheableError):
                if is_in_state(states, place, state):
                    continue
            return describe_change(name, state)
        return None

    def no_files_yet(self, of_item: Iterable[str] = ()) -> FoundFiles:
        """`of_item` are the files that its item names."""
        paths = filter(None, map(self._stamps.local_path, of_item))
        return FoundFiles(str(self._root), self._files.uses, set(map(os.path.abspath, paths)))

    @contextmanager
    def watching(self, found: FoundFiles) -> Iterator[None]:
        """Wraps each call."""
        with self._lock:
            while self._memoised:  # What it read for an earlier step in this worker was not seen.
                self._memoised.pop().cache_clear()

        def note(path: str, use: file_events.Use) -> None:
            self._files.note(path, use)
            found.note(path, use)

        with file_events.listening(note):
            yield

    def states_of(self, found: FoundFiles, returned: Collection[str], *, reads: int = 0) -> dict[str, str]:
        """After the call: what belongs in `Origin.found`."""
        self._may_find_app_files |= found.has_opened_app_files
        states = found.states(self._stamps, returned, reads=reads)
        if folders := self._files.folders_in_code:
            states |= found.of_unseen(self._stamps, folders, (*states, *self._found_once()))
        return self._relative(states)

    def _found_once(self) -> dict[str, str]:
        found = self.no_files_yet()
        if self._uses_kept:
            found.take_inputs_of(_kept(self._root))
            self._may_find_app_files |= found.has_opened_app_files
        return found.inputs

    def _relative(self, states: Mapping[str, str]) -> dict[str, str]:
        """A run that was not started from a folder has a working folder of its own."""
        return {name.removeprefix(self._folder): state for name, state in states.items()}

    def check_reads(self, reads: set[str]) -> None:
        """Raises if a call that has used these of `run_reads` cannot be reused."""
        in_key = {run_reads.DATE} if "nominal_date" in self._names else set()
        in_key |= {run_reads.DATE, run_reads.TIME} if "nominal_time" in self._names else set()
        for what in sorted(reads - in_key):
            raise UncacheableError(f"it has {what}")

    def origin(self, ctx: ActionContext, found: Mapping[str, str]) -> Origin:
        """That of the values which it has given so far."""
        outputs, found = self._files.outputs(), {**self._relative(self._found_once()), **found}
        self._uses_secrets |= bool(ctx.secrets.fetched)
        # All of this worker's: a setup, or a function behind `functools.cache`, fetches its secret once.
        fetched = run_reads.secrets.copy() if self._uses_secrets else {}
        secrets = {name: _of_secret(value) for name, value in fetched.items()}
        of_app = app_files.of_data(self._root).hex() if self._may_find_app_files else ""
        inputs = self._files.of_inputs(outputs)
        return Origin(self._run_id, self._made_at, inputs, outputs, secrets, found, of_app)


def _of_secret(value: str) -> str:
    return digest(value.encode(errors="surrogatepass")).hex()
