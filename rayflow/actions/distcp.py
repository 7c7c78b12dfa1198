"""The `distcp` action: DistCp's rules for what goes where, with the copying done by Ray tasks."""

import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from rayflow.actions.context import ActionContext, PoolWork
from rayflow.actions.distcp_attributes import check_preservable, preserve
from rayflow.actions.distcp_options import Options, distcp_error, parse_options
from rayflow.actions.fs_settings import apply_umask, check_s3, missing_folders, umask_of
from rayflow.actions.pool import RetryingPool, require_shared
from rayflow.actions.programs import check_stop
from rayflow.actions.staging import file_errors, prepare
from rayflow.files.errors import UnreachableError
from rayflow.files.filesystem import Entry, Files
from rayflow.files.text_files import as_text, read_bytes
from rayflow.files.uris import Uri, parent_of
from rayflow.model.errors import DefinitionError
from rayflow.model.outcome import Succeeded

_COUNTERS = "org.apache.hadoop.tools.mapred.CopyMapper$Counter"
_ALWAYS_COUNTED = ("COPY", "SKIP", "FAIL", "BYTESCOPIED", "BYTESEXPECTED", "BYTESSKIPPED", "BYTESFAILED")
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


@dataclass(slots=True)
class _CopyResults:
    counts: Counter[str] = field(default_factory=Counter)
    copied: list[_Copy] = field(default_factory=list)
    skipped: list[_Copy] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, other: "_CopyResults") -> None:
        self.counts.update(other.counts)
        self.copied += other.copied
        self.skipped += other.skipped
        self.failures += other.failures


class _UnreadableError(OSError):
    """The only kind of failure that `-i` passes over, as in DistCp."""


@file_errors("JA018", "distcp")
def run(ctx: ActionContext) -> Succeeded:
    options = parse_options(ctx.body.values("arg"), ctx.body.properties())
    files, umask = ctx.files, umask_of(options.properties)
    named = files.with_default(options.name_node)
    target = named.resolve(options.target)
    for path in (*map(named.resolve, options.sources), target):
        check_s3(files, options.properties, path)
    prepare(ctx)
    sources = _sources(ctx, options, named)
    check_preservable(files, options, [source.uri for source in sources], target)
    _check(files, options, sources, target)
    # A target that a lost attempt half made must count as absent, or the source would be copied into it.
    made_here = f"{target}/.distcp.{ctx.key}/new"
    there = files.stat(target)
    if there and there.is_dir and files.exists(made_here):
        there = None
    if there and not there.is_dir:
        options = replace(options, overwrite=True)  # DistCp replaces a file that is named as the target.
    parent = parent_of(target)
    # Hidden beside the target, and the same for every attempt, so that each clears away the last one's.
    goal = f"{parent}/_distcp.{ctx.key}" if options.atomic else target
    if options.atomic:
        files.delete(goal)

    copies = _plan(ctx, options, sources, goal, there)
    folders = [copy for copy in reversed(copies) if copy.source.is_dir]
    made_folders = []
    if umask is not None:
        made_folders = [copy.target for copy in folders if not files.exists(copy.target)]
        made_folders += missing_folders(files, goal if sources[0].is_dir or len(sources) > 1 else parent)
    is_one_file = len(sources) == 1 and not sources[0].is_dir and not (there and there.is_dir)
    drafts = f"{parent if is_one_file else goal}/.distcp.{ctx.key}"
    if not (there or is_one_file or options.atomic):
        files.mkdir(made_here)
    try:
        results = _copy_all(ctx, options, copies, drafts)
        if options.delete and not is_one_file:
            _delete_extras(ctx, goal, {copy.target for copy in copies})
        if umask is not None:
            made_files = [copy.target for copy in results.copied]
            apply_umask(files, umask, made_files=made_files, made_folders=made_folders)
        if options.preserve:
            # A folder that is synchronised into keeps its own attributes.
            syncs = options.update or options.overwrite
            other_folders = [copy for copy in folders if not (syncs and copy.target == goal)]
            done = [*results.copied, *results.skipped, *other_folders]
            preserve(ctx, options, [(c.source, c.target) for c in done if not _own_copy(ctx, c.source.uri)])
        if options.atomic:
            files.move(goal, target)
    finally:
        if options.atomic:
            with suppress(OSError):
                files.delete(goal)
    if options.log:
        _write_log(files, named.resolve(options.log), options, results)
    counts = results.counts
    ctx.say(f"copied {counts['COPY']:,} files ({counts['BYTESCOPIED']:,} bytes), skipped {counts['SKIP']:,}")
    return Succeeded(counters={_COUNTERS: dict(counts)})


def _write_log(files: Files, folder: str, options: Options, results: _CopyResults) -> None:
    lines = [f"SKIP: {copy.source.uri}" for copy in results.skipped]
    lines += [f"FAIL: {each}" for each in results.failures]
    if options.is_verbose:
        for what, copies in (("COPIED", results.copied), ("SKIPPED", results.skipped)):
            for copy in copies:
                source = f"source={copy.source.uri}, size={copy.source.size}"
                lines.append(f"FILE_{what}: {source} --> target={copy.target}")
    files.write_bytes(f"{folder}/part-m-00000", os.fsencode("".join(f"{line}\n" for line in lines)))
    files.write_bytes(f"{folder}/_SUCCESS", b"")


def _sources(ctx: ActionContext, options: Options, named: Files) -> list[Entry]:
    """`named` has the name node that bare paths belong to."""
    sources = []
    for pattern in _lines_of(ctx, options.source_list) or options.sources:
        check_s3(named, options.properties, uri := named.resolve(pattern))
        if own := _own_copy(ctx, uri):
            matches = [Entry(uri, is_dir=False, size=own.stat().st_size, modified=time.time())]
        else:
            matches = named.glob(pattern, limit=None)
        if not matches:
            raise distcp_error(f"there is nothing at {named.describe(pattern)}")
        sources += matches
    if not sources:
        raise distcp_error(f"{options.source_list} lists nothing to copy")
    return sources


def _own_copy(ctx: ActionContext, uri: str) -> Path | None:
    """The snapshot's copy of a file that was never put at its URI, as when an app runs from a folder."""
    own = ctx.app.pinned(uri)
    with suppress(UnreachableError):
        if own and ctx.files.exists(uri):
            return None
    return own if own and own.is_file() else None


def _lines_of(ctx: ActionContext, path: str | None) -> list[str]:
    """The lines of a file in the app, or else on the name node."""
    if path is None:
        return []
    own = ctx.app.pinned(path)
    try:
        data = read_bytes(own, _MOST_LISTED) if own else ctx.files.read_bytes(path, _MOST_LISTED)
        return list(filter(None, map(str.strip, as_text(data, path).splitlines())))
    except DefinitionError as error:
        raise distcp_error(f"{error}") from None


def _check(files: Files, options: Options, sources: Sequence[Entry], target: str) -> None:
    there, real = files.stat(target), Uri.parse(files.translate(target))
    if there and options.atomic:
        raise distcp_error(f"with -atomic the target must be new, and {target} exists")
    if there and not there.is_dir and (len(sources) > 1 or sources[0].is_dir):
        raise distcp_error(f"only a single file can be copied onto the file {target}")
    if options.delete:
        files.check_removable(target, "use -delete on")
        for source in sources:
            if real.contains(Uri.parse(files.translate(source.uri))):
                raise distcp_error(f"-delete would remove {source.uri}, which is in the target")


def _plan(
    ctx: ActionContext, options: Options, sources: Sequence[Entry], goal: str, there: Entry | None
) -> list[_Copy]:
    """A source goes into the target by its name, unless it becomes the target or is synchronised with it."""
    try:
        lines = [options.excluded] if options.excluded else _lines_of(ctx, options.filters)
        filters = [re.compile(line) for line in lines]
    except re.error as error:
        raise distcp_error(f"the filter {error.pattern!r}: {error}") from None
    copies: dict[str, _Copy] = {}

    def add(entry: Entry, target: str) -> bool:
        """As in DistCp, each path is filtered alone, so a folder that matches is still looked into."""
        check_stop(ctx)
        is_wanted = not any(pattern.fullmatch(entry.uri) for pattern in filters)
        if not (is_wanted or entry.is_dir):
            return False
        is_new = target not in copies
        earlier = copies.setdefault(target, _Copy(entry, target)).source
        if earlier.uri != entry.uri and not (earlier.is_dir and entry.is_dir):
            raise distcp_error(f"{earlier.uri} and {entry.uri} would both become {target}")
        for child in ctx.files.listdir(entry.uri) if entry.is_dir else ():
            is_wanted |= add(child, f"{target.rstrip('/')}/{child.name}")
        if is_new and not is_wanted:
            del copies[target]
        return is_wanted

    becomes_target = len(sources) == 1 and not (there and there.is_dir)
    for source in sources:
        is_target = becomes_target or (source.is_dir and (options.update or options.overwrite))
        add(source, goal if is_target else f"{goal.rstrip('/')}/{source.name}")
    return list(copies.values())


def _copy_all(ctx: ActionContext, options: Options, copies: Sequence[_Copy], drafts: str) -> _CopyResults:
    folders = [copy for copy in copies if copy.source.is_dir]
    results = _CopyResults(Counter(dict.fromkeys(_ALWAYS_COUNTED, 0) | {"DIR_COPY": len(folders)}))
    pool = RetryingPool(ctx)

    def attempt_of(batch: list[_Copy], number: int, attempt: int) -> PoolWork:
        return partial(_copy_batch, options, batch, drafts, f"{drafts}/{number}-{attempt}")

    batches = _batches([copy for copy in copies if not copy.source.is_dir], options.at_once or pool.width)
    tasks = {f"copy {n}": partial(attempt_of, batch, n) for n, batch in enumerate(batches)}
    ctx.files.mkdir(drafts)
    try:
        for copy in folders:
            ctx.files.mkdir(copy.target)
        for done in pool.run(tasks, attempts=_ATTEMPTS, at_once=options.at_once).values():
            results.add(done.result)
    finally:
        with suppress(OSError):
            ctx.files.delete(drafts)
    return results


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
) -> Iterator[_CopyResults]:
    require_shared(ctx.files, drafts, options.target)
    results = _CopyResults()
    for copy in batch:
        check_stop(ctx)
        size = copy.source.size
        try:
            if _is_there(ctx, options, copy):
                results.counts.update(SKIP=1, BYTESSKIPPED=size)
                results.skipped.append(copy)
            else:
                _copy_file(ctx, options, copy, draft)
                results.counts.update(COPY=1, BYTESCOPIED=size, BYTESEXPECTED=size)
                results.copied.append(copy)
        except _UnreadableError as error:
            if not options.ignore_failures:
                raise error.__cause__ or error from None
            results.counts.update(FAIL=1, BYTESFAILED=size)
            results.failures.append(f"{copy.source.uri} - {error}")
            ctx.say(f"passing over {copy.source.uri}: {error}")
    yield results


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
    with ctx.files.open(copy.target) as old, closing(_chunks(ctx, options, copy.source.uri)) as new:
        return all(chunk == old.read(len(chunk)) for chunk in new) and not old.read(1)


def _copy_file(ctx: ActionContext, options: Options, copy: _Copy, draft: str) -> None:
    """The target is replaced only by a whole copy."""
    size = 0
    with ctx.files.open(draft, "wb") as writer, closing(_chunks(ctx, options, copy.source.uri)) as chunks:
        for chunk in chunks:
            writer.write(chunk)
            size += len(chunk)
    if size != copy.source.size:
        raise _UnreadableError(f"{copy.source.uri} changed while it was copied")
    old, new = ctx.files.local_path(copy.source.uri), ctx.files.local_path(draft)
    if "p" in options.preserve and old and new and old.exists():
        shutil.copymode(old, new)  # Before the move, so that a private file is never open to others.
    ctx.files.replace(draft, copy.target)


def _chunks(ctx: ActionContext, options: Options, uri: str) -> Generator[bytes]:
    due = time.monotonic()
    try:
        with own.open("rb") if (own := _own_copy(ctx, uri)) else ctx.files.open(uri) as file:
            while chunk := file.read(_CHUNK):
                yield chunk
                if options.bandwidth:
                    due += len(chunk) / options.bandwidth
                    ctx.stop.wait(due - time.monotonic())
                check_stop(ctx)
    except OSError as error:
        raise _UnreadableError(str(error)) from error
