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
        ("[site.clients]\nspark = 'x'", "rayflow runs no program 'spark'.*spark-submit"),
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


@pytest.mark.parametrize(
    ("variable", "meant"),
    [
        ("RAYFLOW_DATABASE", "RAYFLOW_DATABASE_URL"),
        ("RAYFLOW_STORAGE_URI", "RAYFLOW_STORAGE_URL"),
        ("RAYFLOW_MOUNT", "RAYFLOW_MOUNTS"),
        ("RAYFLOW_CPSU", "RAYFLOW_CPUS"),
        ("RAYFLOW_SITE_SMTP_HOST", "RAYFLOW_SITE__SMTP__HOST"),
        ("RAYFLOW_SITE__SMTP__PASWORD", "'password'"),
    ],
)
def test_a_misspelt_variable_is_refused(tmp_path, monkeypatch, variable, meant):
    monkeypatch.delenv(meant, raising=False)
    monkeypatch.setenv(variable, "x")
    with pytest.raises(InputError, match=f"did you mean {meant}"):
        Settings.load(home=tmp_path)


def test_variables_that_only_share_the_prefix_are_left_alone(tmp_path, monkeypatch):
    for name in (
        "KEY",
        "RUN_ID",
        "ACTION",
        "ATTEMPT",
        "WORKERS",
        "WEBHDFS_TOKEN",
        "TOKEN_CI",
        "PORT",
        "HOST",
        "RELEASE",
        "GPUS",
        "DATABASE_PORT",
        "STORAGE_PORT",
        "DATABASE_USER",
    ):
        monkeypatch.setenv(f"RAYFLOW_{name}", "x")
    monkeypatch.setenv("RAYFLOW_DATABASE_URL", f"sqlite:///{tmp_path}/db")
    monkeypatch.setenv("RAYFLOW_SITE__CLIENTS__SPARK_SUBMIT", "/bin/submit")
    assert Settings.load(home=tmp_path).site.clients == {"spark-submit": "/bin/submit"}


def test_a_variable_holds_json_only_for_a_table_or_a_list(monkeypatch, tmp_path):
    monkeypatch.setenv("RAYFLOW_SITE", '{"smtp": {"host": "mail", "user": "old"}}')
    monkeypatch.setenv("rayflow_site__smtp__user", "new")
    monkeypatch.setenv("RAYFLOW_SITE__SMTP__PASSWORD", "12345")
    monkeypatch.setenv("RAYFLOW_SITE__SMTP__PORT", "")
    monkeypatch.setenv("RAYFLOW_SITE__SSH_OPTIONS", '["Port=2222"]')
    monkeypatch.setenv("RAYFLOW_SITE__HIVE__SPARK", '{"spark.ui.port": "1"}')

    site = Settings.load(home=tmp_path).site

    assert (site.smtp.host, site.smtp.user, site.smtp.password, site.smtp.port) == (
        "mail",
        "new",
        "12345",
        None,
    )
    assert (site.ssh_options, site.hive.spark) == (("Port=2222",), {"spark.ui.port": "1"})
    monkeypatch.setenv("RAYFLOW_SITE__SSH_OPTIONS", "Port=2222")
    with pytest.raises(InputError, match="RAYFLOW_SITE__SSH_OPTIONS is malformed"):
        Settings.load(home=tmp_path)
