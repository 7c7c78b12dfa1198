"""From paths to the instances of a dataset."""

import re
from datetime import datetime

from rayflow.files import globs
from rayflow.files.filesystem import Files
from rayflow.model.dataset import Dataset, Instance
from rayflow.store.datasets import real_place

_VARIABLE = re.compile(r"\$\{(YEAR|MONTH|DAY|HOUR|MINUTE)\}")


class InstancePaths:
    def __init__(self, dataset: Dataset, files: Files) -> None:
        self._dataset, self._files = dataset, files
        self._place = real_place(dataset.uri, files)
        pattern, seen = "", set()
        for at, piece in enumerate(_VARIABLE.split(self._place)):
            if at % 2 == 0:
                pattern += re.escape(piece)
            else:
                pattern += f"(?P={piece})" if piece in seen else f"(?P<{piece}>{_digits(piece)})"
                seen.add(piece)
        self._pattern = re.compile(f"{pattern}(?:/.*)?", re.DOTALL)

    @property
    def flags_glob(self) -> str:
        """Matches the done flag of every instance."""
        pieces = enumerate(_VARIABLE.split(self._dataset.flag(self._dataset.uri)))
        return "".join(_digits(piece) if at % 2 else globs.escape(piece) for at, piece in pieces)

    def instance_at(self, uri: str, near: datetime) -> Instance | None:
        """The instance that the path is, or lies in. For `near`, see `Dataset.labelled`."""
        return None if (label := self.label_at(uri)) is None else self._dataset.labelled(label, near)

    def label_at(self, uri: str) -> str | None:
        for place in self._places(uri):
            if found := self._pattern.fullmatch(place):
                return "-".join(map(found.group, self._dataset.variables))
        return None

    def may_lie_under(self, uri: str) -> bool:
        """Whether some of the instances could be in that folder."""
        fixed = self._place.partition("${")[0]
        folders = (f"{place.rstrip('/')}/" for place in self._places(uri))
        return any(fixed.startswith(folder) or folder.startswith(fixed) for folder in folders)

    def _places(self, uri: str) -> list[str]:
        """A bare path may be a local one, or the name node's."""
        spellings = (uri, f"file://{uri}") if uri.startswith("/") else (uri,)
        return [real_place(each, self._files) for each in spellings]


def _digits(variable: str) -> str:
    return "[0-9]" * (4 if variable == "YEAR" else 2)
