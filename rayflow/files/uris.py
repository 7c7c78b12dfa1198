"""URIs as Hadoop reads them: `%`, `?`, `#` and spaces are ordinary characters of a path."""

import re
from dataclasses import dataclass, replace

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)|(?=/))(.*)", re.DOTALL)
_SAME_STORE = {"s3a": "s3", "s3n": "s3"}


@dataclass(frozen=True, slots=True)
class Uri:
    scheme: str
    """Empty for a bare path."""
    authority: str
    parts: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Uri":
        """Drops empty and `.` parts. What `..` means depends on the mounts, so it is kept."""
        match = _URI.fullmatch(text)
        scheme, authority, path = match.groups("") if match else ("", "", text)
        return cls(
            scheme.lower(), authority, tuple(part for part in path.split("/") if part not in ("", "."))
        )

    @property
    def path(self) -> str:
        return "/" + "/".join(self.parts)

    @property
    def store(self) -> str:
        """The scheme, with Hadoop's three names for S3 as one."""
        return _SAME_STORE.get(self.scheme, self.scheme)

    @property
    def host(self) -> str:
        """The authority, in one spelling."""
        host = self.authority.lower()
        if self.scheme == "file":
            return ""
        return host.removesuffix(":8020") if self.scheme == "hdfs" else host

    @property
    def lacks_a_slash(self) -> bool:
        """As `file://data/out` does. Read without its host, it would name /out."""
        return self.scheme == "file" and self.authority.lower().partition(":")[0] not in ("", "localhost")

    @property
    def parent(self) -> "Uri":
        return replace(self, parts=self.parts[:-1])

    def child(self, *names: str) -> "Uri":
        return replace(self, parts=self.parts + names)

    def contains(self, other: "Uri") -> bool:
        """Whether `other` is this, or lies under it."""
        return (self.store, self.host, self.parts) == (
            other.store,
            other.host,
            other.parts[: len(self.parts)],
        )

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}" if self.scheme else self.path


def has_scheme(text: str) -> bool:
    return _URI.fullmatch(text) is not None


def is_relative(text: str) -> bool:
    return not text.startswith("/") and not has_scheme(text)


def base_name(text: str) -> str:
    return text.rstrip("/").rpartition("/")[2]
