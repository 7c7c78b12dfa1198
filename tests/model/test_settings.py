from pathlib import Path

import pytest

from rayflow.model.errors import InputError
from rayflow.settings import Settings


@pytest.mark.parametrize("storage", ["files", "file://files"])
def test_relative_places_stay_where_they_were_meant(tmp_path, monkeypatch, storage):
    monkeypatch.chdir(tmp_path)
    settings = Settings(database_url="sqlite:///a.db", storage_url=storage)
    monkeypatch.chdir("/")
    assert (settings.database, settings.storage) == (f"sqlite:///{tmp_path}/a.db", f"{tmp_path}/files")


def test_only_local_places_are_data_folders():
    settings = Settings(home="/h", storage_url="file:///s")
    mounts = {"hdfs://a": "/a", "hdfs://b": "file:///b", "hdfs://c": "s3://c"}
    assert settings.data_folders(mounts) == tuple(map(Path, ["/h", "/s", "/a", "/b"]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lease = [1]", r"lease: \[1\] is not a duration"),
        ("retention = 2026-01-01", "retention: .* is not a duration"),
        ("mounts = 5", "mounts: 5 is not a table"),
        ("[site.smpt]", "no setting 'site.smpt'; did you mean 'smtp'"),
        ("[site.smtp]\nhots = 'x'", "no setting 'site.smtp.hots'; did you mean 'host'"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, monkeypatch, text, cause):
    monkeypatch.delenv("RAYFLOW_LEASE", raising=False)
    (tmp_path / "rayflow.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Settings.load(home=tmp_path)
