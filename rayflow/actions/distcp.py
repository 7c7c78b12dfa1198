"""The `distcp` action: DistCp's rules for what goes where, with the copying done by Ray tasks."""

import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rayflow.actions.context import ActionContext
from rayflow.actions.distcp_options import Options, parse_options
from rayflow.actions.pool import Crew, Work, require_shared
from rayflow.actions.programs import check_stop
from rayflow.actions.staging import prepare
from rayflow.files.errors import UnreachableError
from rayflow.files.layer import Entry, Files
from rayflow.files.texts import as_text, read_bytes
from rayflow.files.uris import Uri
from rayflow.model.errors import ActionError, DefinitionError
from rayflow.model.outcome import Succeeded

_COUNTERS = "org.apache.hadoop.tools.mapred.CopyMapper$Counter"
_CHUNK = 2**22
_COST_OF_A_FILE = 2**18
"""Opening and renaming a file takes about as long as copying this many bytes."""
_LEAST_BATCH, _MOST_BATCH = 2**24, 2**28
_ATTEMPTS = 3
_MOST_LISTED = 256 * 2**20
"""Bytes in a list of sources or filters: a few million paths."""


@dataclass(frozen=True, slots=True)
class _Copy:
    source: Entry
    target: str


def run(ctx: ActionContext) -> Succeeded:
    options, files = parse_options(ctx.body.values("arg")), ctx.files
    prepare(ctx)
    sources, target = _sources(ctx, options), files.resolve(options.target)
    _check(files, options, sources, target)
    # If a lost attempt's half-made target counted as there, the source would go into it by its name.
    made_here = f"{target}/.distcp.{ctx.key}/new"
    there = files.stat(target)
    if there and there.is_dir and files.exists(made_here):
        there = None
    if there and not there.is_dir:
        options = replace(options, overwrite=True)  # DistCp replaces a file that is named as the target.
    parent = str(Uri.parse(target).parent)
    # Hidden beside the target, and the same for every attempt, so that each clears away the last one's.
    goal = f"{parent}/_distcp.{ctx.key}" if options.atomic else target
    if options.atomic:
        files.delete(goal)

    copies = _plan(ctx, options, sources, goal, there)
    is_one_file = len(sources) == 1 and not sources[0].is_dir and not (there and there.is_dir)
    drafts = f"{parent if is_one_file else goal}/.distcp.{ctx.key}"
    if not (there or is_one_file or options.atomic):
        files.mkdir(made_here)
    try:
        counts = _copy_all(ctx, options, copies, drafts)
        if options.delete and not is_one_file:
            _delete_extras(ctx, goal, {copy.target for copy in copies})
        if options.atomic:
            files.move(goal, target)
    finally:
        if options.atomic:
            with suppress(OSError):
                files.delete(goal)
    ctx.say(f"copied {counts['COPY']:,} files ({counts['BYTESCOPIED']:,} bytes), skipped {counts['SKIP']:,}")
    return Succeeded(counters={_COUNTERS: dict(counts)})


def _sources(ctx: ActionContext, options: Options) -> list[Entry]:
    sources = []
    for pattern in _lines_of(ctx, options.source_list) or options.sources:
        if own := _own_copy(ctx, uri := ctx.files.resolve(pattern)):
            matches = [Entry(uri, False, own.stat().st_size, time.time(), None, False)]
        else:
            matches = ctx.files.glob(pattern, limit=None)
        if not matches:
            raise ActionError("JA018", f"distcp: there is nothing at {ctx.files.describe(pattern)}")
        sources += matches
    if not sources:
        raise ActionError("JA018", f"distcp: {options.source_list} lists nothing to copy")
    return sources


def _own_copy(ctx: ActionContext, uri: str) -> Path | None:
    """An app that runs from a local folder names its files by a URI where they were never put."""
    own = ctx.app.pinned(uri)
    with suppress(UnreachableError):
        if own and ctx.files.exists(uri):
            return None
    return own if own and own.is_file() else None


def _lines_of(ctx: ActionContext, path: str | None) -> list[str]:
    """The file is the app's own, or else the name node's."""
    if path is None:
        return []
    own = ctx.app.pinned(path)
    try:
        data = read_bytes(own, _MOST_LISTED) if own else ctx.files.read_bytes(path, _MOST_LISTED)
        return list(filter(None, map(str.strip, as_text(data, path).splitlines())))
    except DefinitionError as error:
        raise ActionError("JA018", f"distcp: {error}") from None


def _check(files: Files, options: Options, sources: Sequence[Entry], target: str) -> None:
    there, real = files.stat(target), Uri.parse(files.translate(target))
    if there and options.atomic:
        raise ActionError("JA018", f"distcp: with -atomic the target must be new, and {target} exists")
    if there and not there.is_dir and (len(sources) > 1 or sources[0].is_dir):
        raise ActionError("JA018", f"distcp: only a single file can be copied onto the file {target}")
    if options.delete:
        files.check_removable(target, "use -delete on")
        for source in sources:
            if real.contains(Uri.parse(files.translate(source.uri))):
                raise ActionError(
                    "JA018", f"distcp: -delete would remove {source.uri}, which is in the target"
                )


def _plan(
    ctx: ActionContext, options: Options, sources: Sequence[Entry], goal: str, there: Entry | None
) -> list[_Copy]:
    """A source goes into the target by its name, unless it becomes the target or is synchronised with it."""
    try:
        filters = [re.compile(line) for line in _lines_of(ctx, options.filters)]
    except re.error as error:
        raise ActionError("JA018", f"distcp: {error.pattern!r} in {options.filters}: {error}") from None
    copies: dict[str, _Copy] = {}

    def add(entry: Entry, target: str) -> None:
        check_stop(ctx)
        if any(pattern.fullmatch(entry.uri) for pattern in filters):
            return
        earlier = copies.setdefault(target, _Copy(entry, target)).source
        if earlier.uri != entry.uri and not (earlier.is_dir and entry.is_dir):
            raise ActionError("JA018", f"distcp: {earlier.uri} and {entry.uri} would both become {target}")
        for child in ctx.files.listdir(entry.uri) if entry.is_dir else ():
            add(child, f"{target.rstrip('/')}/{child.name}")

    becomes_target = len(sources) == 1 and not (there and there.is_dir)
    for source in sources:
        is_target = becomes_target or (source.is_dir and (options.update or options.overwrite))
        add(source, goal if is_target else f"{goal.rstrip('/')}/{source.name}")
    return list(copies.values())


def _copy_all(ctx: ActionContext, options: Options, copies: Sequence[_Copy], drafts: str) -> Counter[str]:
    counts = Counter(dict.fromkeys(["COPY", "SKIP", "FAIL", "BYTESCOPIED", "BYTESSKIPPED"], 0))
    folders = [copy for copy in copies if copy.source.is_dir]
    crew = Crew(ctx)

    def attempt_of(batch: list[_Copy], number: int, attempt: int) -> Work:
        return partial(_copy_batch, options, batch, drafts, f"{drafts}/{number}-{attempt}")

    batches = _batches([copy for copy in copies if not copy.source.is_dir], options.at_once or crew.width)
    tasks = {f"copy {n}": partial(attempt_of, batch, n) for n, batch in enumerate(batches)}
    ctx.files.mkdir(drafts)
    try:
        for copy in folders:
            ctx.files.mkdir(copy.target)
        for done in crew.run(tasks, attempts=_ATTEMPTS, at_once=options.at_once).values():
            counts.update(done.result)
    finally:
        with suppress(OSError):
            ctx.files.delete(drafts)
    for copy in reversed(folders):
        _preserve(ctx.files, options, copy.source.uri, copy.target)
    return counts


def _batches(copies: Sequence[_Copy], width: int) -> Iterator[list[_Copy]]:
    total = sum(copy.source.size + _COST_OF_A_FILE for copy in copies)
    limit = min(max(total // (2 * width), _LEAST_BATCH), _MOST_BATCH)
    batch, size = list[_Copy](), 0
    for copy in sorted(copies, key=lambda copy: -copy.source.size):
        batch.append(copy)
        if (size := size + copy.source.size + _COST_OF_A_FILE) >= limit:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _delete_extras(ctx: ActionContext, folder: str, wanted: set[str]) -> None:
    for entry in ctx.files.listdir(folder):
        check_stop(ctx)
        if entry.uri not in wanted:
            ctx.files.delete(entry.uri)
            ctx.say(f"deleted {entry.uri}")
        elif entry.is_dir and not entry.is_link:
            _delete_extras(ctx, entry.uri, wanted)


# On a worker


def _copy_batch(
    options: Options, batch: Sequence[_Copy], drafts: str, draft: str, ctx: ActionContext
) -> Iterator[Counter[str]]:
    require_shared(ctx.files, drafts, options.target)
    counts = Counter[str]()
    for copy in batch:
        check_stop(ctx)
        try:
            if _is_there(ctx, options, copy):
                counts.update(SKIP=1, BYTESSKIPPED=copy.source.size)
            else:
                counts.update(COPY=1, BYTESCOPIED=_copy_file(ctx, options, copy, draft))
        except OSError as error:
            if not options.ignore_failures:
                raise
            counts.update(FAIL=1)
            ctx.say(f"passing over {copy.source.uri}: {error}")
    yield counts


def _is_there(ctx: ActionContext, options: Options, copy: _Copy) -> bool:
    there = ctx.files.stat(copy.target)
    if there and there.is_dir:
        raise IsADirectoryError(f"the file {copy.source.uri} cannot replace the folder {copy.target}")
    if not there or options.overwrite:
        return False
    if not options.update:
        return True
    if there.size != copy.source.size or not options.compare_contents:
        return there.size == copy.source.size
    # Filesystems have no checksum in common.
    with _open(ctx, copy.source.uri) as new, ctx.files.open(copy.target) as old:
        return all(chunk == old.read(len(chunk)) for chunk in _chunks(ctx, options, new))


def _copy_file(ctx: ActionContext, options: Options, copy: _Copy, draft: str) -> int:
    """The target is replaced only by a whole copy."""
    size = 0
    with _open(ctx, copy.source.uri) as reader, ctx.files.open(draft, "wb") as writer:
        for chunk in _chunks(ctx, options, reader):
            writer.write(chunk)
            size += len(chunk)
    if size != copy.source.size:
        raise OSError(f"{copy.source.uri} changed while it was copied")
    _preserve(ctx.files, options, copy.source.uri, draft)
    if (new := ctx.files.local_path(draft)) and (old := ctx.files.local_path(copy.target)):
        shutil.move(new, old)  # In one step, so that no crash falls between the old file and the new.
    else:
        ctx.files.delete(copy.target)
        ctx.files.move(draft, copy.target)
    return size


def _open(ctx: ActionContext, uri: str) -> BinaryIO:
    return own.open("rb") if (own := _own_copy(ctx, uri)) else ctx.files.open(uri)


def _chunks(ctx: ActionContext, options: Options, file: BinaryIO) -> Iterator[bytes]:
    due = time.monotonic()
    while chunk := file.read(_CHUNK):
        yield chunk
        if options.bandwidth:
            due += len(chunk) / options.bandwidth
            ctx.stop.wait(due - time.monotonic())
        check_stop(ctx)


def _preserve(files: Files, options: Options, source: str, target: str) -> None:
    """Permissions and times, from one local disk to another. Other filesystems do not tell theirs."""
    old, new = files.local_path(source), files.local_path(target)
    if options.preserve and old and new and old.exists():
        if "p" in options.preserve:
            shutil.copymode(old, new)
        if "t" in options.preserve:
            os.utime(new, ns=(old.stat().st_atime_ns, old.stat().st_mtime_ns))
