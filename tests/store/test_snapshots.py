import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from rayflow.files.code_files import MAX_CODE_BYTES, folder_contents
from rayflow.model.errors import InputError
from rayflow.store import snapshots
from tests.support.waiting import until
from tests.support.workflows import write


@pytest.fixture
def app(tmp_path):
    return write(tmp_path / "my app", {"workflow.xml": "<a/>", "bin/rün.sh": "echo"})


def names(folder, **options):
    return sorted(folder_contents(folder, **options).keys() - {"workflow.xml", "bin/rün.sh"})


def test_a_snapshot_unpacks_to_the_same_files_and_modes(storage, app, tmp_path):
    (app / "bin/rün.sh").chmod(0o700)
    snapshot = snapshots.save(storage, {**folder_contents(app), "made": b"bytes"})
    with ThreadPoolExecutor(3) as threads:
        (copy,) = set(
            threads.map(lambda _: snapshots.unpack(storage, snapshot, tmp_path / "cache"), range(3))
        )
    files = {
        str(p.relative_to(copy)): (p.read_text(), p.stat().st_mode & 0o777)
        for p in copy.rglob("*")
        if p.is_file()
    }
    assert files == {"workflow.xml": ("<a/>", 0o644), "bin/rün.sh": ("echo", 0o755), "made": ("bytes", 0o644)}
    assert list(copy.parent.iterdir()) == [copy]


def test_the_name_depends_on_contents_and_modes_but_not_on_dates(folder_storage, app):
    def name():
        return snapshots.save(folder_storage, folder_contents(app))

    first = name()
    os.utime(app / "workflow.xml", (0, 0))
    assert name() == first
    (app / "workflow.xml").chmod(0o755)
    second = name()
    (app / "workflow.xml").write_text("<b/>")
    assert len({first, second, name()}) == 3


def test_secrets_caches_environments_and_the_home_folder_stay_out(app):
    ignored = [
        ".git/HEAD",
        ".env",
        "bin/.env.prod",
        "bin/__pycache__/a.pyc",
        "env/pyvenv.cfg",
        "home/rayflow.db",
    ]
    write(app, dict.fromkeys([*ignored, "lib/a.jar", ".hiverc"], ""))
    assert names(app, without=[app / "home"]) == [".hiverc", "lib/a.jar"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_ignore_file_is_read_as_git_would(app, encoding, newline):
    rules = newline.join(["dätä/", "# a comment", "*.csv", "!keep.csv", "/top.txt", "!.env"])
    write(app, dict.fromkeys(["dätä/x", "a.csv", "keep.csv", "top.txt", "bin/top.txt", ".env"], ""))
    write(app, {".rayflowignore": rules.encode(encoding)})
    assert names(app) == [".env", ".rayflowignore", "bin/top.txt", "keep.csv"]


@pytest.mark.parametrize("rules", ["data/".encode("utf-16"), b"data\\"])
def test_an_ignore_file_that_cannot_be_read_is_named(app, rules):
    with pytest.raises(InputError, match=r"\.rayflowignore"):
        names(write(app, {".rayflowignore": rules}))


def test_links_are_followed_but_never_in_a_circle(app, tmp_path):
    shared = write(tmp_path / "shared", {"a.jar": ""})
    for link, target in {
        "lib": shared,
        "lib/back": app / "bin",
        "bin/lib": shared,
        "up": tmp_path,
        "dead": "x",
    }.items():
        (app / link).symlink_to(target)
    assert names(app) == ["bin/lib/a.jar", "lib/a.jar", "lib/back/rün.sh"]


def test_a_folder_past_the_size_limit_is_refused_before_it_is_read(app):
    with (app / "data.bin").open("wb") as sparse:
        sparse.truncate(MAX_CODE_BYTES + 1)
    with pytest.raises(InputError, match=r"more than 512 MB.*data\.bin.*\.rayflowignore"):
        names(app)


def test_a_folder_with_too_many_files_is_refused(app, monkeypatch):
    monkeypatch.setattr("rayflow.files.code_files.MAX_CODE_FILES", 1)
    with pytest.raises(InputError, match="more than 1 files"):
        names(app)


def test_a_file_whose_name_is_not_utf8_is_named(folder_storage, app):
    with pytest.raises(InputError, match=r"caf.*\.rayflowignore"):
        snapshots.save(folder_storage, folder_contents(write(app, {"caf\udce9": ""})))


KEY = "-----BEGIN RSA PRIVATE KEY-----"


def test_keys_stay_out_with_a_warning_and_certificates_and_what_git_ignores_go_in(app, caplog):
    secrets = {"tls/server.pem": KEY, "master.key": "0f", ".ssh/config": "", ".env": "", "quiet.key": ""}
    rules = {".gitignore": "*.jar", ".rayflowignore": "quiet.key\n!tls/"}
    write(app, {**secrets, **rules, "tls/ca.pem": "-----BEGIN CERTIFICATE-----", "a.jar": ""})
    assert names(app) == [".gitignore", ".rayflowignore", "a.jar", "tls/ca.pem"]
    [warning] = caplog.messages
    assert "secrets: '.ssh/', '.env', 'master.key', 'tls/server.pem'. " in warning


def test_an_oozie_app_keeps_the_secrets_that_it_uses(app):
    body = "<key-path>${appPath}/keys/id_rsa</key-path><file>${tls}</file><file>conf#c</file><!-- old.key -->"
    used = ["conf/deep/.env", "keys/id_rsa", "lib/licence.key", "tls.pem"]
    write(app, dict.fromkeys([*used, "old.key", "keys/id_ed25519"], KEY))
    write(app, {"workflow.xml": f'<a xmlns="uri:oozie:workflow:1.0">{body}</a>'})
    write(app, {"job.properties": "tls=tls.pem\n#tls=old.key\n"})
    assert names(app) == sorted([*used, "job.properties"])


def test_each_folder_may_have_rules_and_the_nearest_decides(app):
    rules = {".rayflowignore": "*.csv\n!.env", "etl/.rayflowignore": "/data/\n!keep.csv\n!a.key"}
    kept = ["data/x", "etl/.env", "etl/a.key", "etl/keep.csv", "etl/more/data/x"]
    write(app, {**dict.fromkeys([*kept, "etl/data/x", "etl/b.csv", "keep.csv", "a.key"], ""), **rules})
    assert names(app) == sorted([*kept, *rules])


@pytest.mark.parametrize("moment", ["before the purge looks", "just as it deletes"])
def test_code_that_is_sent_again_during_a_purge_is_there_afterwards(storage, monkeypatch, moment):
    contents = {"a.py": b"pass"}
    name, written_at, delete = snapshots.save(storage, contents), storage.written_at, storage.delete
    storage.delete(f"marks/{name}.used")  # As if it had been stored long ago.
    sender, has_marked = ThreadPoolExecutor(1), lambda: written_at(f"marks/{name}.used")
    sent = []

    def send_and_then(step, key):
        if not sent:
            sent.append(sender.submit(snapshots.save, storage, contents))
            until(has_marked)
        return step(key)

    hooked = ("written_at", written_at) if moment == "before the purge looks" else ("delete", delete)
    monkeypatch.setattr(storage, hooked[0], partial(send_and_then, hooked[1]))
    assert snapshots.delete_if_unused(storage, name) == (moment == "just as it deletes")
    assert storage.exists(snapshots.key_of(sent[0].result()))
