"""Settings, environments, ignore files and configurations: the right value or a clear error."""

import json
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rayflow.cli.runtime_env import read_environment
from rayflow.files.app_files import AppFiles
from rayflow.files.code_files import code_in
from rayflow.files.filesystem import Files
from rayflow.model.errors import InputError
from rayflow.model.run import Code
from rayflow.oozie.properties import parse_configuration, read_properties, resolve
from rayflow.settings import Settings
from tests.support.caps import capped, seeded
from tests.support.coordinators import coordinator_xml, load
from tests.support.edits import edited_text, edited_xml
from tests.support.workflows import configuration, write


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("RAYFLOW_HOME", raising=False)


def requirements(path):
    write(path.parent, {"env.yaml": f"pip: {path.name}"})
    return read_environment(path.with_name("env.yaml"))["pip"]


READERS = {
    "rayflow.toml": lambda _: Settings.load().site.smtp.sender,
    ".rayflowignore": lambda path: [name for name, _ in code_in(path.parent, ())],
    "requirements.txt": requirements,
    "env.yaml": read_environment,
    "job.properties": read_properties,
    "site.xml": read_properties,
    "job.xml": lambda path: AppFiles(path.parent, Code("0", "file:///app"), Files({})).read(path.name),
    "datasets.xml": lambda path: load(
        path.parent, coordinator_xml(f"<datasets><include>{path.name}</include></datasets>")
    ),
}
SAMPLES = [
    ("rayflow.toml", "[site.smtp]\nsender = 'zoë@x'\n", "zoë@x"),
    (".rayflowignore", ".*\nzoë\n", []),
    ("requirements.txt", "six\n./zoë\n\n# why\n", ["six", "./zoë"]),
]


def read(folder, name, content):
    write(folder, {name: content})
    return READERS[name](folder / name)


@pytest.mark.parametrize(("name", "text", "expected"), SAMPLES)
def test_text_however_it_was_saved(tmp_path, name, text, expected):
    write(tmp_path, {"zoë": ""})
    for newline in ("\n", "\r\n", "\r"):
        assert read(tmp_path, name, text.replace("\n", newline).encode("utf-8-sig")) == expected
    for encoding, line in {"utf-16": 1, "utf-16-le": 1, "cp1252": 2}.items():
        with pytest.raises(InputError, match=f"{name}:{line}: this is not UTF-8; save the file as UTF-8"):
            read(tmp_path, name, text.encode(encoding))


@pytest.mark.parametrize(("name", "limit"), [*zip(READERS, [1, 1, 16, 1, 16, 16, 16, 16], strict=True)])
@capped()
def test_a_huge_file_is_refused_without_being_read(tmp_path, name, limit):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(2**30)
    with pytest.raises(InputError, match=f"{name}: is larger than the limit of {limit} MiB"):
        READERS[name](tmp_path / name)


def test_a_file_may_reach_the_limit(tmp_path):
    xml = (b"<configuration>" + (b"<property/>" + b" " * 2**22) * 3 + b"</configuration>").ljust(16 * 2**20)
    assert read(tmp_path, "site.xml", xml) == {}
    with pytest.raises(InputError, match="16 MiB"):
        read(tmp_path, "site.xml", xml + b" ")


@pytest.mark.parametrize(
    ("content", "variables"),
    [
        (
            "env_vars: {D: 2026-13-45, T: 2026-01-31T02:30:00Z}",
            {"D": "2026-13-45", "T": "2026-01-31T02:30:00Z"},
        ),
        ("env_vars: {<<: {A: &a x}, B: *a}", {"A": "x", "B": "x"}),
        ("env_vars:\r\n  A: zoë".encode("utf-16"), {"A": "zoë"}),
        (json.dumps({"env_vars": {"A": "😀"}}, indent="\t").encode("utf-8-sig"), {"A": "😀"}),
    ],
)
def test_an_environment_keeps_its_values(tmp_path, content, variables):
    assert read(tmp_path, "env.yaml", content) == {"env_vars": variables}


def doubling(form):
    return "k0: &k0 {a: b}\n" + "".join(
        f"k{n + 1}: &k{n + 1} {form.format(f'[*k{n}, *k{n}]')}\n" for n in range(22)
    )


REFUSED = {
    "aliases": ("env.yaml", doubling("{}"), "aliases make it larger than the limit of 1 MiB"),
    "merges": ("env.yaml", doubling("{{<<: {}}}"), "aliases make it larger than the limit of 1 MiB"),
    "circle": ("env.yaml", "pip: &a [*a]", "alias inside its own anchor"),
    "deep YAML": ("env.yaml", "- " * 2000, "nests too deeply"),
    "number": ("env.yaml", "a: 1\nb: 0x_", "(?s)this is no int.*line 2"),
    "Latin-1": ("env.yaml", "a: zoë!".encode("latin-1"), "save it as UTF-8"),
    "long text": ("site.xml", f"<a>{'x' * 11 * 10**6}</a>", "longer than the limit of 10 MB"),
    "deep keys": ("rayflow.toml", f"mounts = [{{{'a.' * 20_000}a = 1}}]", "nest too deeply"),
    "deep TOML": ("rayflow.toml", "a = " + "[" * 2000, "nest too deeply"),
}


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED.values(), ids=REFUSED)
@capped()
def test_a_refusal_names_the_file_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(tmp_path, name, content)
    assert name in str(refusal.value)


TOML = """home = «"h"»
database_url = «"sqlite:///a.db"»
storage_url = «"files"»
cpus = «2»
lease = «"1m"»
mounts = «{ "hdfs://nn" = "lake" }»
[site]
ssh_options = «["Port=22"]»
clients = «{ hive = "/bin/hive" }»
smtp.port = «25»
"""
TOML_WORDS = st.sampled_from([
    "", "[", "=", "\n", '""', '"~nobody-at-all"', '"sqlite:///~nobody-at-all"', r'"\u0000"', "-1", "nan",
    "true", "9" * 400, "9" * 5000, "2026-01-01", "2026-13-45", "[1]", "[[]]", "{}", "{ a.b = 1 }", '"hdfs://["',
    '["hdfs://=~nobody-at-all"]', r'{ "hdfs://a" = "\u0000" }', '{ "hdfs://[" = "a" }',
])  # fmt: skip


@seeded(50)
@given(edited_text(TOML, TOML_WORDS))
@example(b"home = '~nobody-at-all'")
@example(b"mounts = ['hdfs://=~nobody-at-all']")
@example(b"home = " + b"9" * 400)
@example(b"lease = " + b"9" * 400)
@capped()
def test_any_settings(tmp_path, toml):
    with suppress(InputError):
        assert read(tmp_path, "rayflow.toml", toml)


YAML = """pip: «[six]»
env_vars: &v
  «A»: «"1"»
config:
  <<: «*v»
  «setup_timeout_seconds»: «60»
"""
YAML_WORDS = st.sampled_from([
    "", "[", "\t", "\n", "---", "? ", "~", "=", "<<", "*v", "&v [*v]", "0x_", "0b_", "1:2:3", "9" * 5000,
    "1" + ":1" * 200 + ".5", "2026-13-45", "!!bool x", "!!int ''", "!!float x", "!!timestamp []",
    ".nan", "!!binary eA==", "[a]: b",
    "!!set {a}", "!!omap [a: 1]", "!x y", r'"\0"', r'"\ud800"', r'"\UFFFFFFFF"', "missing.txt", ".",
])  # fmt: skip


@seeded(80)
@given(edited_text(YAML, YAML_WORDS))
@capped()
def test_any_environment(tmp_path, yaml):
    with suppress(InputError):
        environment = read(tmp_path, "env.yaml", yaml)
        assert json.loads(json.dumps(environment)).keys() == environment.keys()


@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")
@seeded(60)
@given(st.lists(st.text("az/*?[]!^-\\# &~|", max_size=6), max_size=3))
@example(["[z-a]"])
@capped()
def test_any_ignore_file(tmp_path, patterns):
    write(tmp_path, {"a/z": "", "z": ""})
    with suppress(InputError):
        assert set(read(tmp_path, ".rayflowignore", "\n".join(patterns))) <= {".rayflowignore", "a/z", "z"}


@seeded(60)
@given(edited_xml(configuration({"a": "${b}", "b": "1"}), st.sampled_from(["", "a", "b", "${a}", "${b}${"])))
@capped()
def test_any_hadoop_configuration(xml):
    with suppress(InputError):
        assert all(name and isinstance(v, str) for name, v in resolve(parse_configuration(xml, "x")).items())
