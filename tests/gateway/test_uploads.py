import io
import stat
import zipfile

import pytest

from rayflow.model.errors import InputError, TooLargeError
from rayflow.submission import uploads
from tests.support.gateway import error_of, workflow, zipped


def entry(name, mode):
    info = zipfile.ZipInfo(name)
    info.external_attr = mode << 16
    return info


def extract(data, tmp_path):
    (folder := tmp_path / "a" / "b").mkdir(parents=True)
    uploads.extract(io.BytesIO(data), folder)
    return folder


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../out": "x"}, "leads out"),
        ({"in/../../out": "x"}, "leads out"),
        ({"..\\out": "x"}, "leads out"),
        ({entry("link", stat.S_IFLNK | 0o777): "..", "link/out": "x"}, "is a link"),
        ({"file": "x", "file/below": "x"}, "file/below"),
        ({"n" * 300: "x"}, "too long"),
        ({"d/" * 100 + "f": "x"}, "folders deep"),
    ],
)
def test_an_archive_writes_only_plain_files_inside_its_folder(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        extract(zipped(files), tmp_path)
    assert not list(tmp_path.rglob("out"))


def test_an_absolute_path_is_refused(tmp_path):
    with pytest.raises(InputError, match="leads out"):
        extract(zipped({str(tmp_path / "out"): "x"}), tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("limits", "files", "cause"),
    [
        ({"MAX_CODE_FILES": 3}, {str(n): "" for n in range(4)}, "3 files"),
        ({"MAX_CODE_FILES": 1}, {f"{n}/": "" for n in range(30)}, "1 files"),
        ({"MAX_CODE_BYTES": 2**20}, {"a": bytes(2**20), "b": "x"}, "1 MB"),
        ({}, {"zeros": bytes(2**25)}, "200 times"),
    ],
)
def test_past_a_limit_nothing_is_unpacked(tmp_path, monkeypatch, limits, files, cause):
    for name, value in limits.items():
        monkeypatch.setattr(f"rayflow.submission.uploads.{name}", value)
    with pytest.raises(TooLargeError, match=cause):
        extract(zipped(files), tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_an_entry_that_understates_its_size_is_refused(tmp_path):
    data = bytearray(zipped({"a": bytes(2**20)}))
    at = data.rindex(b"PK\x01\x02") + 24
    data[at : at + 4] = (10).to_bytes(4, "little")
    with pytest.raises(InputError, match="CRC"):
        extract(bytes(data), tmp_path)


def test_any_damage_is_an_input_error(tmp_path):
    whole = zipped({"a/b": "text" * 20})
    for at in range(len(whole)):
        (folder := tmp_path / str(at)).mkdir()
        try:
            uploads.extract(io.BytesIO(whole[:at] + b"\xff" + whole[at + 1 :]), folder)
        except InputError:
            continue
        assert [path.read_text() for path in folder.rglob("*") if path.is_file()] in (["text" * 20], [])


def test_archives_from_other_systems_unpack_alike(tmp_path):
    files = {"lib\\a.txt": "a", "__MACOSX/._a": "x", "empty/": "", entry("run", stat.S_IFREG | 0o4755): "#!"}
    folder = extract(zipped(files), tmp_path)
    assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*")) == ["lib", "lib/a.txt", "run"]
    assert stat.S_IMODE((folder / "run").stat().st_mode) == 0o755


def test_the_gateway_stores_an_upload_without_its_secrets(gateway):
    plain = gateway.upload(workflow("<fs/>"))
    assert gateway.upload({**workflow("<fs/>"), ".env": "KEY=1", ".git/config": ""}) == plain
    assert "not a zip" in error_of(gateway.http.post("/api/v1/uploads", content=b"text"), 400)
    assert "200 times" in error_of(
        gateway.http.post("/api/v1/uploads", content=zipped({"z": bytes(2**25)})), 413
    )


@pytest.mark.parametrize("target", ["../x", "/x/workflow.xml", "~/jobs.py:Job", "../jobs.py:Job"])
def test_a_target_stays_inside_its_upload(gateway, target):
    assert "inside the upload" in error_of(gateway.deploy(workflow("<fs/>"), target=target), 400)
