"""Which definitions in a repository start which, so that each is said to need what a run of it needs."""

import os
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from rayflow.oozie.needs import Needs, Start


def with_callers(found: Mapping[str, Needs]) -> dict[str, Needs]:
    """By path. One needs the clients, mounts and secrets of what it starts, and no parameter it is given."""
    paths = {Path(os.path.abspath(path)): path for path in found}  # noqa: PTH100 (links are not followed)
    by_last_part: dict[str, list[Path]] = {}
    for path in paths:
        for name in (path.name, path.parent.name):
            by_last_part.setdefault(name, []).append(path)
    calls: dict[str, list[tuple[str, Start]]] = {}
    for path, name in paths.items():
        meant = ((_meant(start, path, paths, by_last_part), start) for start in found[name].starts)
        calls[name] = [(paths[callee], start) for callee, start in meant if callee]

    given: dict[str, set[str]] = {name: set() for name in found}
    pending = list(found)
    while pending:
        caller = pending.pop()
        for callee, start in calls[caller]:
            passed = start.passes | (given[caller] if start.propagates else set())
            if not passed <= given[callee]:
                given[callee] |= passed
                pending.append(callee)

    linked = {}
    for name, needs in found.items():
        reached = [found[each] for each in _reached(name, calls)]
        linked[name] = replace(
            needs,
            clients=tuple(sorted({client for each in reached for client in each.clients})),
            mounts=Needs.distinct(mount for each in reached for mount in each.mounts),
            secrets=tuple(sorted({secret for each in reached for secret in each.secrets})),
            parameters=tuple(each for each in needs.parameters if each not in given[name]),
        )
    return linked


def _reached(first: str, calls: Mapping[str, list[tuple[str, Start]]]) -> list[str]:
    reached = [first]
    for name in reached:
        reached += {callee for callee, _ in calls[name]}.difference(reached)
    return reached


def _meant(
    start: Start, caller: Path, known: Container[Path], by_last_part: Mapping[str, list[Path]]
) -> Path | None:
    """An application path says where an app is uploaded to, so the one whose own path ends most like it."""
    wanted = Path(start.path if start.path.lower().endswith(".xml") else f"{start.path}/{start.kind}.xml")
    if start.inside:
        return path if (path := Path(os.path.normpath(f"{caller.parent}/{wanted}"))) in known else None

    def likeness(path: Path) -> tuple[int, int]:
        return _in_common(path.parts[::-1], wanted.parts[::-1]), _in_common(path.parts, caller.parts)

    alike = [path for path in by_last_part.get(Path(start.path).name, ()) if path.name == wanted.name]
    return max(alike, key=likeness, default=None)


def _in_common(one: Sequence[str], other: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
