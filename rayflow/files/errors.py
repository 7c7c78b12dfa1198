"""What the filesystem layer raises. Each is also the built-in error that a caller would expect."""

from rayflow.model.errors import RayflowError


class FilesError(RayflowError, OSError):
    """A path cannot be used as asked."""


class MissingPathError(FilesError, FileNotFoundError):
    """Nothing is at that path."""


class DeniedError(FilesError, PermissionError):
    """The filesystem does not let this user do that."""


class UnreachableError(FilesError):
    """This host has no way to that filesystem: it needs a mount or a client."""


class TooManyMatchesError(FilesError):
    """A glob matches more than its limit."""
