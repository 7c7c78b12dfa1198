"""The `move` of an `fs` action, and how an attempt resumes the moves of one that was lost."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

from rayflow.actions.context import ActionContext
from rayflow.actions.programs import check_stop
from rayflow.files.errors import FilesError
from rayflow.files.uris import Uri, parent_of
from rayflow.model.errors import ActionError


@dataclass(frozen=True, slots=True)
class Move:
    """A move that takes several steps has a marker, an empty hidden folder, while it is under way.

    The marker is in the target, or beside it if a source is becoming the target. So it also tells a folder
    that was there before from a half-made copy.
    """

    ctx: ActionContext
    source: str
    """The source, which may be a glob."""
    target: str
    is_remade: bool = False
    """Whether an earlier command of the action makes the source."""

    def was_cut_short(self) -> bool:
        return self._is_becoming_target() or self.ctx.files.exists(self._marker(self.target))

    def seems_done(self) -> bool:
        """Whether the source is gone and the target is there, unless an earlier command makes the source."""
        files = self.ctx.files
        return not self.is_remade and not files.glob(self.source) and files.exists(self.target)

    def perform(self) -> None:
        ctx, files = self.ctx, self.ctx.files
        into_folder = files.is_dir(self.target) and not self._is_becoming_target()
        marker = self._marker(self.target if into_folder else parent_of(self.target))
        is_marked = files.exists(marker)
        steps = self._steps(marker, into_folder=into_folder, resumes=is_marked and ctx.recovering)
        if len(steps) > 1 or not all(files.moves_atomically(*step) for step in steps):
            files.mkdir(marker)
            is_marked = True
        for source, place in steps:
            check_stop(ctx)
            if ctx.recovering and files.exists(place):
                # Nothing is deleted until all is copied, so the two together hold the whole.
                files.copy(source, place)
                files.delete(source)
            else:
                self._move(source, place, marker if is_marked else None)
            ctx.say(f"moved {source} to {place}")
        if is_marked:
            files.delete(marker)

    def _move(self, source: str, place: str, marker: str | None) -> None:
        try:
            self.ctx.files.move(source, place)
        except FilesError:
            with suppress(FilesError):
                if marker and not self.ctx.files.exists(place):
                    self.ctx.files.delete(marker)
            raise

    def _steps(self, marker: str, *, into_folder: bool, resumes: bool) -> list[tuple[str, str]]:
        """Each source with its new name. It checks them all before anything is moved."""
        files, steps = self.ctx.files, dict[str, str]()
        matches = [entry for entry in files.glob(self.source) if entry.uri != marker]
        if not matches:
            self._refuse("FS006", f"the source {files.describe(self.source)} does not exist")
        elif len(matches) > 1 and not into_folder:
            many = f"{self.source} matches {len(matches)} paths"
            self._refuse("FS012", f"{many}, so {self.target} must be an existing folder")
        elif not into_folder and not files.is_dir(parent_of(self.target)):
            self._refuse("FS008", f"the folder of the target {files.describe(self.target)} does not exist")
        else:
            for entry in matches:
                check_stop(self.ctx)
                place = files.resolve(f"{self.target}/{entry.name}") if into_folder else self.target
                if place == entry.uri:
                    continue
                if place in steps:
                    self._refuse("FS008", f"{steps[place]} and {entry.uri} would both become {place}")
                elif files.exists(place) and not (resumes and not files.moves_atomically(entry.uri, place)):
                    self._refuse("FS008", f"cannot move {entry.uri} to {place}, which exists already")
                else:
                    steps[place] = entry.uri
        return [(source, place) for place, source in steps.items()]

    def _refuse(self, code: str, reason: str) -> None:
        """Fails the move, unless a lost attempt may have done it. Oozie excuses every failure then."""
        if not (self.ctx.recovering and (code == "FS006" or self.is_remade)):
            raise ActionError(code, f"move: {reason}")
        self.ctx.say(f"move: {reason}; passed over, since an earlier attempt may have done it")

    def _is_becoming_target(self) -> bool:
        files, parent = self.ctx.files, parent_of(self.target)
        if not Uri.parse(self.target).parts or files.is_mounted(parent) != files.is_mounted(self.target):
            return False
        return files.exists(self._marker(parent))

    def _marker(self, folder: str) -> str:
        name = hashlib.blake2b(ascii([self.ctx.key, self.source, self.target]).encode(), digest_size=12)
        return self.ctx.files.resolve(f"{folder}/.moving.{name.hexdigest()}")
