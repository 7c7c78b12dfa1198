"""The key that unlocks a store's secrets. It is never in the database or the storage."""

import fcntl
import hashlib
import hmac
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rayflow.files.syncing import sync_names
from rayflow.model.errors import SecretKeyError
from rayflow.store.encryption import Key

SETTING = "RAYFLOW_SECRET_KEY"
FILE_NAME = "secret.key"


@dataclass(frozen=True, slots=True)
class MasterKey:
    """The master key's source: a setting or a file. During a rotation either lists several, newest first."""

    setting: str | None = field(default=None, repr=False)
    file: Path | None = None
    """None if the database is not on this disk, and so would outlive the key."""

    def read(self) -> list[Key]:
        text = self.setting or ""
        if not text and self.file:
            with suppress(FileNotFoundError):
                text = self.file.read_text(errors="replace")
        return [_derived(each) for each in text.replace(",", " ").split()]

    def get_or_create(self) -> Key:
        """Creates the key file if there is none. Call it only if nothing is encrypted yet."""
        if not (self.setting or self.file):
            raise SecretKeyError(
                f"this needs a key to encrypt a secret with. The database is not in the home folder, so set "
                f"{SETTING}, the same wherever rayflow opens the store; `openssl rand -hex 32` makes one"
            )
        if not self.read():
            with self._locked() as file:
                if not self.read():
                    _write(file, [secrets.token_hex(32)])
        return self.read()[0]

    @contextmanager
    def renewed(self) -> Iterator[Key]:
        """Yields a new key. The file has old and new until the block ends, so a crash loses nothing."""
        if self.setting or not self.file:
            yield self.get_or_create()
            return
        with self._locked() as file:
            _write(file, [new := secrets.token_hex(32), *file.read_text().split()])
            yield _derived(new)
            _write(file, [new])

    def mismatch(self) -> SecretKeyError:
        if self.setting:
            problem = f"{SETTING} is not that key"
        elif self.file:
            problem = f"{self.file} is not that key" if self.read() else f"{self.file} is missing"
        else:
            problem = f"{SETTING} is not set"
        place = f"that file or in {SETTING}" if self.file and not self.setting else "that setting"
        return SecretKeyError(
            f"this store's secrets are encrypted with a key, and {problem}. Nothing was changed. "
            f"Put the right key in {place}"
        )

    @contextmanager
    def _locked(self) -> Iterator[Path]:
        assert self.file
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = os.open(self.file.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield self.file
        finally:
            os.close(folder)


def _derived(text: str) -> Key:
    material = hmac.digest(text.encode(), b"rayflow master key", "sha256")
    return Key(hashlib.sha256(material).hexdigest()[:16], material)


def _write(path: Path, keys: list[str]) -> None:
    """Writes the key file durably, which must happen before anything is encrypted with it."""
    draft = path.with_suffix(".partial")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        print(*keys, sep="\n", file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(path)
    sync_names(path.parent)
