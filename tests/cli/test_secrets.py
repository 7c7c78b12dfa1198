"""`rayflow secret`, its routes, and errors that must not quote a secret."""

import os
import subprocess
from contextlib import closing

import pytest

from rayflow.authoring.arguments import bind
from rayflow.gateway.lifecycle import Gateway as GatewayState
from rayflow.model.errors import InputError
from rayflow.settings import Settings
from rayflow.store import named_secrets
from rayflow.store.store import Store
from tests.support.gateway import error_of, unique
from tests.support.runs import RAYFLOW, cli, cli_json, write_app

VALUE = "Made-Up-Value-4711"
OLD_KEY, NEW_KEY = "a" * 32, "b" * 32


def stored(home, name, **settings):
    with (
        closing(Store.of(Settings(home=home, **settings)).database) as database,
        database.read() as connection,
    ):
        return named_secrets.get(connection, name)


def piped(data, *args, env=None):
    return subprocess.run([*RAYFLOW, "secret", "set", *args], input=data, env=env, capture_output=True)


def test_a_value_is_piped_in_outlasts_a_rotation_and_is_never_shown(tmp_path):
    home = ("--home", tmp_path)
    assert piped(f" {VALUE}\nsecond line\r\n".encode(), "db/main", *home).stdout == b"db/main is set\n"
    key = (tmp_path / "secret.key").read_text()
    cli("secret", "rotate-key", *home)
    assert (tmp_path / "secret.key").read_text() != key
    assert stored(tmp_path, "db/main").value() == f" {VALUE}\nsecond line"
    (listed,) = cli_json("secret", "list", *home)
    assert listed.keys() == {"name", "kind", "user", "updated_at"}
    cli("secret", "delete", "db/main", *home)
    assert "no secret named 'db/main'" in cli("secret", "delete", "db/main", *home, status=2).stderr
    assert [each["verb"] for each in cli_json("audit", *home)] == [
        "delete secret",
        "rotate key",
        "set secret",
    ]


def test_a_gateway_takes_secrets_from_an_admin_alone(gateway):
    name = f"team/{unique('key')}"
    gateway.cli("secret", "set", name, "--from-file", "/run/secrets/key")
    assert stored(gateway.home, name).kind == "file"
    answer = gateway.http.put(path := f"/api/v1/secrets/{name}", json={"value": VALUE})
    assert stored(gateway.home, name).value() == VALUE
    assert name in (listed := gateway.cli("secret", "list", "--json").stdout)
    assert VALUE not in answer.text + listed
    with gateway.client(gateway.new_token("read")) as reader:
        assert reader.put(path, json={"value": "x"}).status_code == reader.delete(path).status_code == 403
    gateway.cli("secret", "delete", name)
    assert [each["verb"] for each in gateway.cli_json("audit", name)] == [
        "delete secret",
        "set secret",
        "set secret",
    ]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"value": [VALUE]}, 422),
        ({"value": VALUE, "file": VALUE}, 422),
        ({"value": f"{VALUE}\0"}, 422),
        ({"value": VALUE * 5000}, 400),
        ({"value": ""}, 400),
        ({"variable": VALUE}, 400),
        ({"file": VALUE}, 400),
        (VALUE, 422),
    ],
    ids=range(8),
)
def test_a_wrong_secret_is_refused_and_not_echoed(gateway, body, status):
    answer = gateway.http.put("/api/v1/secrets/wrong", json=body)
    assert error_of(answer, status)
    assert VALUE not in answer.text


@pytest.mark.parametrize(
    "words",
    [
        ("secret", "set", "db", VALUE),
        ("secret", "set", f"db={VALUE}"),
        ("plan", ".", "-D", f"db_password:{VALUE}"),
        ("plan", ".", "-D", "db_password", VALUE),
        ("plan", ".", "-D", "db_password=two", VALUE),
        ("runs", "--mount", f"webhdfs://app:{VALUE}@host"),
    ],
)
def test_a_wrong_command_line_is_refused_and_not_echoed(words):
    assert VALUE not in cli(*words, status=2).stderr


def test_a_parameter_that_cannot_be_converted_is_quoted_unless_it_is_secret():
    def flow(count: int, pin_password: int, login: list, url: int): ...

    given = {
        "count": "many",
        "pin_password": "x1",
        "login": {"token": VALUE},
        "url": f"{'.' * 60}a://b:{VALUE}@c",
    }
    with pytest.raises(
        InputError, match=r"'count' cannot be 'many'.*'pin_password' cannot be '\*\*\*'"
    ) as raised:
        bind(flow, given)
    assert VALUE[:8] not in str(raised.value)


def test_a_plan_hides_a_secret_before_it_cuts_a_condition(tmp_path):
    case = f"""<case to="end">${{'{"." * 85}{VALUE}' eq x}}</case>"""
    write_app(
        tmp_path, f'<decision name="d"><switch>{case}<default to="fail"/></switch></decision>', start="d"
    )
    assert VALUE[:5] in cli("plan", tmp_path, "-D", "x=1").stdout
    assert VALUE[:5] not in cli("plan", tmp_path, "-D", "x=1", "-D", f"password={VALUE}").stdout


def test_a_key_in_the_setting_is_rotated_with_the_old_one_beside_it(tmp_path):
    def run(keys, *words, **options):
        env = {**os.environ, "RAYFLOW_SECRET_KEY": keys}
        return cli(*words, "--home", tmp_path, env=env, **options).stderr

    run(OLD_KEY, "secret", "set", "db", "--from-env", "DB")
    assert "NEW,OLD" in run(OLD_KEY, "secret", "rotate-key", status=2)
    run(f"{NEW_KEY},{OLD_KEY}", "secret", "rotate-key")
    assert stored(tmp_path, "db", secret_key=NEW_KEY).text == "DB"
    assert "RAYFLOW_SECRET_KEY is not that key" in run(OLD_KEY, "serve", "--port", "0", status=2)
    assert "secret.key is missing" in run("", "serve", "--port", "0", status=2)


def test_a_gateway_whose_database_is_elsewhere_warns_that_it_has_no_key(tmp_path, caplog):
    GatewayState(Settings(home=tmp_path / "home", database_url=f"sqlite:///{tmp_path}/db"), "").client.close()
    assert "RAYFLOW_SECRET_KEY is not set" in caplog.text
