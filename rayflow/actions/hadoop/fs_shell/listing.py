"""The commands that describe paths: `ls`, `stat`, `test`, `du`, `count` and `find`."""

import os
import re
import stat as modes
import time
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import partial

from rayflow.actions.hadoop.fs_shell.call import Call, Item, UsageError
from rayflow.files import globs
from rayflow.files.backend import Permissions

_BLOCK_SIZE = 128 * 2**20
_LISTED_AT_ONCE = 100


def human(size: int) -> str:
    """As Hadoop rounds: `1 K` is exactly 1,024, and `1.0 K` is a little more."""
    power = max(size.bit_length() - 1, 0) // 10
    if not power or size % 1024**power == 0:
        return f"{size // 1024**power} {' KMGTPE'[power]}".strip()
    rounded = (Decimal(size) / 1024**power).quantize(Decimal("0.1"), ROUND_HALF_UP)
    return f"1.0 {' KMGTPE'[power + 1]}" if rounded >= 1024 else f"{rounded} {' KMGTPE'[power]}"


def permissions(item: Item) -> Permissions:
    """Where a filesystem has none, they are what Hadoop's s3a shows."""
    is_there = not item.is_implied and not (item.entry and item.entry.is_dangling)
    found = item.files.access(item.uri) if is_there and item.modified else {}
    return found.get(item.uri) or Permissions(0o777 if item.is_dir else 0o666, *[item.files.user] * 2)


def _symbolic(mode: int) -> str:
    return modes.filemode(mode & 0o1777)[1:]


def ls(call: Call) -> None:
    flags = call.flags("C d h q R t S r u", 0)
    call.arguments = call.arguments or ["."]
    is_recursive = "R" in flags and "d" not in flags
    widths = [3, 0, 0, 10]  # They only ever grow, from one listing to the next.

    def show(items: Sequence[Item]) -> None:
        access = [] if "C" in flags else [permissions(item) for item in items]
        for item, (_, owner, group) in zip(items, access, strict=False):
            widths[:] = map(max, widths, (1, len(owner), len(group), len(str(item.size))))
        for number, item in enumerate(items):
            line = "".join(c if c.isprintable() or "q" not in flags else "?" for c in item.shown)
            if access:
                mode, owner, group = access[number]
                size = human(item.size) if "h" in flags else item.size
                line = (
                    f"{'d' if item.is_dir else '-'}{_symbolic(mode)} {'-' if item.is_dir else 1:>3} "
                    f"{owner:{widths[1]}} {group:{widths[2]}} {size:>{widths[3]}} "
                    f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(item.modified))} {line}"
                )
            call.print(line)
            if is_recursive and item.is_dir and not (item.entry and item.entry.is_link):
                with call.carrying_on():
                    show_folder(item)

    def show_folder(folder: Item) -> None:
        items = folder.children()
        if is_recursive:
            for start in range(0, len(items), _LISTED_AT_ONCE):
                show(items[start : start + _LISTED_AT_ONCE])
            return
        if items and "C" not in flags:
            call.print(f"Found {len(items)} items")
        if "t" in flags or "S" in flags:
            items.sort(
                key=lambda item: _millis(item) if "t" in flags else item.size, reverse="r" not in flags
            )
        elif "r" in flags:
            items.reverse()
        show(items)

    call.each(
        call.matches(to_read=True),
        lambda item: show_folder(item) if item.is_dir and "d" not in flags else show([item]),
    )


def _millis(item: Item) -> int:
    return int(round(item.modified * 1000, 3))


def stat(call: Call) -> None:
    call.flags("R", 1)
    form = call.arguments.pop(0) if "%" in call.arguments[0] else "%y"
    call.flags("", 1)

    def field(item: Item, letter: str) -> object:
        match letter:
            case "a" | "A" | "u" | "g":
                mode, owner, group = permissions(item)
                return {"a": f"{mode & 0o1777:o}", "A": _symbolic(mode), "u": owner, "g": group}[letter]
            case "x" | "y":
                return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(item.modified))
            case "X" | "Y":
                return _millis(item)
            case "o":
                return 0 if item.is_dir else item.files.block_size(item.uri) or _BLOCK_SIZE
        kind = "directory" if item.is_dir else "regular file"
        return {"b": item.size, "F": kind, "n": item.name, "r": int(not item.is_dir)}.get(letter, letter)

    call.each(
        call.matches(to_read=True),
        lambda item: call.print(re.sub("(?s)%(.?)", lambda found: str(field(item, found[1])), form)),
    )


def _may(right: int, item: Item) -> bool:
    path = item.files.local_path(item.uri)
    return path is None or item.is_implied or os.access(path, right)


_TESTS: dict[str, Callable[[Item], bool]] = {
    "e": lambda item: True,
    "d": lambda item: item.is_dir,
    "f": lambda item: not item.is_dir,
    "s": lambda item: item.size > 0,
    "z": lambda item: item.size == 0,
    "r": partial(_may, os.R_OK),
    "w": partial(_may, os.W_OK),
}


def test(call: Call) -> None:
    flags = list(call.flags(" ".join(_TESTS), 1, 1))
    if len(flags) != 1:
        raise UsageError("Only one test flag is allowed" if flags else "No test flag given")
    if not all(item.entry and _TESTS[flags[0]](item) for item in call.matches(to_read=True)):
        call.status = 1


def _totals(top: Item) -> tuple[int, int, int]:
    """Folders, files and bytes."""
    folders = files = size = 0
    for item in top.walk():
        folders, files, size = folders + item.is_dir, files + (not item.is_dir), size + item.size
    return folders, files, size


def du(call: Call) -> None:
    flags = call.flags("h s v x", 0)
    call.arguments = call.arguments or ["."]
    rows: list[tuple[str, str, str]] = []

    def add(item: Item) -> None:
        size = (human if "h" in flags else str)(_totals(item)[2])
        rows.append((size, size, item.shown))

    call.each(
        call.matches(to_read=True),
        lambda item: call.each(item.children(), add) if item.is_dir and "s" not in flags else add(item),
    )
    if rows and "v" in flags:
        rows.insert(0, ("SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"))
    first, second = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    for size, consumed, path in rows:
        call.print(f"{size:{first}}  {consumed:{second}}  {path}")


def count(call: Call) -> None:
    flags = call.flags("q h v u x", 1)

    def line(quotas: Sequence[str], counts: Sequence[str], path: str) -> None:
        cells = [*zip(quotas, (12, 15, 15, 15), strict=True)] if "q" in flags or "u" in flags else []
        cells += [] if "u" in flags else zip(counts, (12, 12, 18), strict=True)
        call.print("".join(f"{text:>{width}} " for text, width in cells) + path)

    if "v" in flags:
        quotas = ("QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA")
        line(quotas, ("DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"), "PATHNAME")
    spell = human if "h" in flags else str
    call.each(
        call.matches(to_read=True),
        lambda item: line(("none", "inf") * 2, [spell(each) for each in _totals(item)], item.shown),
    )


def find(call: Call) -> None:
    words = call.arguments
    first = next((at for at, word in enumerate(words) if word.startswith("-")), len(words))
    call.arguments, rest = words[:first] or ["."], iter(words[first:])
    steps: list[Callable[[Item], object]] = []

    def show(end: str, item: Item) -> bool:
        call.print(item.shown, end)
        return True

    def is_named(pattern: str, fold: Callable[[str], str], item: Item) -> bool:
        name, choices = fold(item.name), map(globs.matcher, globs.alternatives(fold(pattern)))
        return any(each == name if isinstance(each, str) else each.match(name) for each in choices)

    prints = False
    for word in rest:
        if word in ("-name", "-iname") and (pattern := next(rest, "")):
            steps.append(partial(is_named, pattern, str.lower if word == "-iname" else str))
        elif word in ("-print", "-print0"):
            steps.append(partial(show, "\0" if word == "-print0" else "\n"))
            prints = True
        elif word not in ("-a", "-and"):
            raise OSError(f"Unexpected argument: {word}")
    steps += [] if prints else [partial(show, "\n")]
    call.each(
        call.matches(to_read=True), lambda top: [all(step(item) for step in steps) for item in top.walk()]
    )
