"""AES-GCM for a column's text and for a file. Each ciphertext names the key that encrypted it."""

import base64
import hmac
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from rayflow.model.errors import DamagedError

TEXT_MARK = "aes-gcm:"
"""The prefix of an encrypted column. No JSON begins like this."""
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
        """Derives a key for one text or file from `salt`, so that a counter is safe as the nonce."""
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


def encrypt_file(key: Key, source: IO[bytes]) -> Iterator[bytes]:
    """Yields the header, and then each encrypted segment."""
    cipher = key.cipher(salt := os.urandom(_SALT))
    yield FILE_MARK + key.id.encode() + salt
    for number, segment in enumerate(iter(lambda: source.read(_SEGMENT), b"")):
        yield cipher.encrypt(_nonce(number), segment, None)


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
