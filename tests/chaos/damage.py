"""Damages the stored files of the latest runs, and then restores them as an operator would from a backup."""

import os
from contextlib import contextmanager, suppress

_LATEST_RUNS = 8
"""Enough for those under way, and for the one that has the cached values."""
_SHARE = 0.4


def spoiled(data, chance):
    """Of the same size, so that it can be undone on a full disk."""
    start = chance.randrange(len(data))
    if chance.random() < 0.5 and any(data[start:]):
        return data[:start].ljust(len(data), b"\0")
    return data[:start] + bytes([data[start] ^ 1 << chance.randrange(8)]) + data[start + 1 :]


class Damage:
    def __init__(self, storage):
        self._storage = storage
        self.keys = set()
        """Of every file that was ever damaged."""
        self.is_restored = True

    def targets(self):
        """Every file but the logs, which have no checksum, and those that are still being written."""
        folders = [*sorted(self._storage.glob("runs/*"))[-_LATEST_RUNS:], self._storage / "code"]
        return [
            parent / name
            for folder in folders
            for parent, names in ((folder / each, names) for each, _, names in os.walk(folder))
            for name in names
            if name not in ("log", "bodies") and not name.endswith(".partial")
        ]

    @contextmanager
    def spreading(self, chance):
        """Gives a function that damages some of the files that are new to it."""
        seen, originals = set(), {}

        def spread():
            for path in sorted(set(self.targets()) - seen):
                seen.add(path)
                if chance.random() < _SHARE:
                    with suppress(FileNotFoundError):
                        self._spoil(path, chance, originals)

        self.is_restored = False
        try:
            yield spread
        finally:
            # Through the open file, so that one which has been written anew meanwhile is left alone.
            for descriptor, data in originals.items():
                os.pwrite(descriptor, data, 0)
                os.close(descriptor)
            self.is_restored = True

    def _spoil(self, path, chance, originals):
        if data := os.read(descriptor := os.open(path, os.O_RDWR), 2**26):
            self.keys.add(str(path.relative_to(self._storage)))
            os.pwrite(descriptor, spoiled(data, chance), 0)
        originals[descriptor] = data
