"""Masks and encrypts the files that a run stored before a value in them was known to be a secret."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from rayflow.model.secret_masking import SHORTEST_SECRET, Masker
from rayflow.store import snapshots
from rayflow.store.storage import DirectStorage, run_folder

_LOGS = ("log", "bodies")


def mask_logs(storage: DirectStorage, run_id: str, masker: Masker) -> None:
    """Masks in place and keeps every offset, so that writers and followers of a log are not disturbed."""
    for key in storage.files(run_folder(run_id), _LOGS):
        with suppress(FileNotFoundError):
            storage.change_log(key, partial(masker.data, same_size=True))


def encrypt_files(storage: DirectStorage, run_id: str) -> None:
    """Encrypts values, payloads and ledgers, but not the users' working folder. No attempt may be running."""
    folder = run_folder(run_id)
    for key in storage.files(folder):
        node, part = [*key.removeprefix(f"{folder}/").split("/"), ""][:2]
        if node != ".work" and part not in _LOGS and not key.endswith(".partial"):
            with suppress(FileNotFoundError):
                storage.encrypt(key)


def encrypt_snapshot(storage: DirectStorage, snapshot: str, secrets: Collection[str]) -> None:
    """Encrypts a snapshot that has the text of one of these secrets. Archives are not compressed."""
    wanted = [secret.encode(errors="replace") for secret in secrets if len(secret) >= SHORTEST_SECRET]
    with suppress(FileNotFoundError):
        if not wanted or storage.is_encrypted(key := snapshots.key_of(snapshot)):
            return
        overlap, window = max(map(len, wanted)), b""
        for block in storage.blocks(key):
            window = window[-overlap:] + block
            if any(secret in window for secret in wanted):
                storage.encrypt(key)
                break
