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
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        return cls(scheme.lower(), authority, parts)

    @property
    def path(self) -> str:
        return "/" + "/".join(self.parts)

    @property
    def store(self) -> str:
        """The scheme, with Hadoop's three names for S3 as one."""
        return _SAME_STORE.get(self.scheme, self.scheme)

    @property
    def host(self) -> str:
        """The authority in lower case, and without HDFS's default port."""
        host = self.authority.lower()
        if self.scheme == "file":
            return ""
        return host.removesuffix(":8020") if self.scheme == "hdfs" else host

    @property
    def lacks_a_slash(self) -> bool:
        """True for `file://data/out`, where `data` is read as a host."""
        return self.scheme == "file" and self.authority.lower().partition(":")[0] not in ("", "localhost")

    @property
    def root(self) -> "Uri":
        return replace(self, parts=())

    @property
    def parent(self) -> "Uri":
        return replace(self, parts=self.parts[:-1])

    def child(self, *names: str) -> "Uri":
        return replace(self, parts=self.parts + names)

    def contains(self, other: "Uri") -> bool:
        """Whether `other` is this, or lies under it."""
        same_filesystem = (self.store, self.host) == (other.store, other.host)
        return same_filesystem and self.parts == other.parts[: len(self.parts)]

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}" if self.scheme else self.path


def has_scheme(text: str) -> bool:
    return _URI.fullmatch(text) is not None


def is_relative(text: str) -> bool:
    return not text.startswith("/") and not has_scheme(text)


def base_name(text: str) -> str:
    return text.rstrip("/").rpartition("/")[2]


def parent_of(uri: str) -> str:
    return str(Uri.parse(uri).parent)
