from io import BytesIO

import pytest

from rayflow.model.errors import InputError
from rayflow.store.storage import log_key, node_folder, open_storage, run_folder


def test_a_file_is_read_whole_or_in_part(storage):
    storage.write("a/b", b"old")
    storage.write("a/b", b"0123456789")
    parts = [(0, None), (2, 3), (8, 100), (7, None), (10, 5), (50, 5)]
    assert [storage.read("a/b", *part) for part in parts] == [b"0123456789", b"234", b"89", b"789", b"", b""]
    storage.write("empty", b"")
    assert storage.exists("empty") and storage.read("empty") == storage.read("empty", size=1) == b""


@pytest.mark.parametrize("size", [None, 1])
def test_a_missing_key_is_file_not_found(storage, size):
    with pytest.raises(FileNotFoundError):
        storage.read("missing", size=size)


def test_an_upload_that_breaks_off_leaves_what_was_there(storage):
    class Breaking(BytesIO):
        def read(self, size):
            return super().read(size) or 1 / 0

    storage.write("old", b"whole")
    for key in ("old", "new"):
        with pytest.raises(ZeroDivisionError):
            storage.upload(key, Breaking(b"half"))
    assert storage.read("old") == b"whole" and not storage.exists("new")


def test_a_log_is_read_across_its_appends(storage):
    assert (storage.log_size("log"), storage.read_log("log", 0, 9)) == (0, b"")
    for part in (b"one ", b"two ", b"three"):
        storage.append("log", part)
    storage.append("log2", b"another")
    assert storage.log_size("log") == 13
    assert [storage.read_log("log", *part) for part in [(0, 99), (5, 5), (13, 1)]] == [
        b"one two three",
        b"wo th",
        b"",
    ]


def test_deleting_a_folder_spares_those_with_a_longer_name(storage):
    for key in ("runs/1/a/b", "runs/1/c", "runs/10/c"):
        storage.write(key, b"x")
    for key in ("runs/1", "runs/1", "never"):
        storage.delete(key)
    assert [storage.exists(key) for key in ("runs/1/a/b", "runs/1/c", "runs/10/c")] == [False, False, True]


def test_any_node_name_is_one_folder_inside_its_run(storage):
    names = ["..", "a/b", "a%2Fb", "step[*]", "grüße"]
    for name in names:
        assert node_folder("1", name).rpartition("/")[0] == run_folder("1")
        storage.append(log_key("1", name), name.encode())
    assert [storage.read_log(log_key("1", name), 0, 99).decode() for name in names] == names


def test_an_unknown_scheme_is_explained():
    with pytest.raises(InputError, match="cannot use floppy://a as storage"):
        open_storage("floppy://a")


@pytest.mark.parametrize(
    "call",
    [
        ("read", "a"),
        ("write", "a", b"x"),
        ("exists", "a"),
        ("listing", "a"),
        ("delete", "a"),
        ("log_size", "a"),
    ],
)
def test_an_outage_is_an_os_error_whatever_the_client_raises(s3_url, monkeypatch, call):
    from botocore.exceptions import NoCredentialsError

    async def refuse(*_, **__):
        raise NoCredentialsError

    storage = open_storage(s3_url)
    monkeypatch.setattr("aiobotocore.client.AioBaseClient._make_api_call", refuse)
    with pytest.raises(OSError, match=f"{s3_url} is unavailable: Unable to locate credentials"):
        getattr(storage, call[0])(*call[1:])
