"""AES-GCM for a column's text and for a file. Each names the key that it was encrypted with."""

import base64
import hmac
import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any

from rayflow.model.errors import DamagedError

TEXT_MARK = "aes-gcm:"
"""Begins an encrypted column. No JSON does."""
FILE_MARK = b"RFAESGCM"
_ID, _SALT, _TAG = 16, 16, 16
HEADER = len(FILE_MARK) + _ID + _SALT
_SEGMENT = 2**16
"""A file is encrypted in pieces, so that a part of it can be read by itself."""
_STORED = _SEGMENT + _TAG


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    """Sixteen hexadecimal digits."""
    material: bytes = field(repr=False)

    def cipher(self, salt: bytes) -> Any:
        """Each text and file has a key of its own, so that a counter will do as the nonce."""
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(hmac.digest(self.material, salt, "sha256"))


FindKey = Callable[[str], Key]


def encrypt_text(key: Key, text: str) -> str:
    salt = os.urandom(_SALT)
    data = key.cipher(salt).encrypt(_nonce(0), text.encode(errors="surrogatepass"), None)
    return f"{TEXT_MARK}{key.id}:{base64.b64encode(salt + data).decode()}"


def key_id_of(text: str) -> str:
    return text.split(":")[1]


def decrypt_text(find: FindKey, text: str) -> str:
    """Text that is not encrypted comes back as it is."""
    if not text.startswith(TEXT_MARK):
        return text
    data = base64.b64decode(text.split(":")[2])
    plain = _decrypt(find(key_id_of(text)).cipher(data[:_SALT]), 0, data[_SALT:], "of the database")
    return plain.decode(errors="surrogatepass")


def encrypting(key: Key, source: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Encrypting(key, source))


class _Encrypting(io.RawIOBase):
    def __init__(self, key: Key, source: IO[bytes]) -> None:
        salt = os.urandom(_SALT)
        self._cipher, self._source, self._number = key.cipher(salt), source, 0
        self._ready = memoryview(FILE_MARK + key.id.encode() + salt)

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        if not self._ready and (segment := self._source.read(_SEGMENT)):
            self._ready = memoryview(self._cipher.encrypt(_nonce(self._number), segment, None))
            self._number += 1
        size = min(len(target), len(self._ready))
        target[:size], self._ready = self._ready[:size], self._ready[size:]
        return size


def stored_range(offset: int, size: int | None) -> tuple[int, int | None]:
    """The offset and size, in an encrypted file, of the segments that hold a range of its contents."""
    first, skipped = divmod(offset, _SEGMENT)
    return HEADER + first * _STORED, None if size is None else -(-(skipped + size) // _SEGMENT) * _STORED


def decrypt_range(find: FindKey, header: bytes, data: Any, name: str, offset: int, size: int | None) -> bytes:
    """Decrypts `data`, which was read from `stored_range(offset, size)` of the file `name`."""
    try:
        cipher = find(header[len(FILE_MARK) : -_SALT].decode()).cipher(header[-_SALT:])
    except (KeyError, UnicodeDecodeError):
        raise DamagedError(name) from None
    first, skipped = divmod(offset, _SEGMENT)
    segments = (memoryview(data)[at : at + _STORED] for at in range(0, len(data), _STORED))
    plain = b"".join(_decrypt(cipher, number, each, name) for number, each in enumerate(segments, first))
    return plain[skipped : None if size is None else skipped + size]


def _nonce(number: int) -> bytes:
    return number.to_bytes(12)


def _decrypt(cipher: Any, number: int, data: Any, name: str) -> bytes:
    from cryptography.exceptions import InvalidTag

    try:
        return bytes(cipher.decrypt(_nonce(number), data, None))
    except InvalidTag:
        raise DamagedError(name) from None
