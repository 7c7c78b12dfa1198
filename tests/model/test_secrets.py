import json
import shlex
from urllib.parse import quote

import pytest

from rayflow.model.element import Element
from rayflow.model.secret_detection import is_secret, secrets_of
from rayflow.model.secret_masking import Masker


@pytest.mark.parametrize(
    "name",
    [
        "password",
        "db_password",
        "PGPASSWORD",
        "hivePwd",
        "apiKey",
        "stripe_key",
        "fs.s3a.secret.key",
        "fs.s3a.access.key",
        "AWS_SECRET_ACCESS_KEY",
        "github-token",
        "db.pass",
        "password2",
        "client_secret_prod",
        "dbpass",
        "mysqlpwd",
        "pass",
        "fs.azure.account.key.lake.dfs.core.windows.net",
    ],
)
def test_secret_names(name):
    assert is_secret(name)


@pytest.mark.parametrize(
    "name",
    [
        "nameNode",
        "key",
        "partition_key",
        "sortKey",
        "mapred.output.key.class",
        "password_file",
        "max_tokens",
        "tokenizer",
        "keytab",
        "oozie.credentials.skip",
        "monkey",
        "passenger",
        "token_url",
        "bypass",
        "cache_bypass",
    ],
)
def test_plain_names(name):
    assert not is_secret(name)


def test_a_secret_is_hidden_however_a_program_spells_it():
    secret = 'it\'s "ü"/a\\b'
    masker = Masker({"db_password": secret})
    assert masker.text(f"a {secret} b {quote(secret, safe='')} c") == "a *** b *** c"
    assert masker.text(f"{json.dumps(secret)} {secret!r} {shlex.quote(secret)}") == "\"***\" '***' '***'"


def test_secrets_inside_other_values_are_hidden_everywhere():
    masker = Masker(
        {
            "db": "postgresql://ada:p%40ss-word@db/x",
            "jdbc": "jdbc:hive2://h/default;user=ada;password=opensesame;ssl=true",
            "command": "import --password swordfish --table t",
            "nested": {"accounts": [{"token": "tok-12345", "user": "ada"}]},
        }
    )
    assert masker.params() == {
        "db": "postgresql://ada:***@db/x",
        "jdbc": "jdbc:hive2://h/default;user=ada;password=***;ssl=true",
        "command": "import --password *** --table t",
        "nested": {"accounts": [{"token": "***", "user": "ada"}]},
    }
    assert masker.text("p@ss-word opensesame swordfish tok-12345") == "*** *** *** ***"


def test_a_password_in_a_url_is_hidden_with_no_parameter():
    text = "clone https://ada:p@ss@host/x.git, hdfs://nn:8020/a@b and ada@example.org"
    assert Masker({}).text(text) == text.replace("p@ss", "***")


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:oracle:thin:etl/Made-Up-1@db:1521/sales",
        "azure://app:Made-Up-1?tenantId=t",
        "smtp://ada@example.org:Made-Up-1@mail:587",
        "https://lake.blob.example/a?sv=2026&sig=Made-Up-1&sp=r",
        "https://lake.example/a?X-Amz-Signature=Made-Up-1",
    ],
)
def test_other_places_of_a_password(url):
    assert Masker().text(url) == url.replace("Made-Up-1", "***")
    assert Masker({"url": url}).text("Made-Up-1") == "***"


@pytest.mark.parametrize(
    ("url", "secret"),
    [
        ("postgresql://a:{}@h/d", "1Zq7/rest"),
        ("postgresql://a:{}@h/d", "1234567/rest"),
        ("https://{}@github.com/team/app.git", "ghp_madeUp0123456789"),
        ("git+https://{}:x-oauth-basic@github.com/team/app.git", "0123456789abcdef0123"),
    ],
)
def test_a_password_like_a_port_and_a_token_like_a_user(url, secret):
    assert Masker().text(url.format(secret)) == url.format("***").replace("x-oauth-basic", "***")
    assert secrets_of({"given": url.format(secret)}) >= {secret}


def test_a_password_in_braces_is_hidden_whole():
    url = "jdbc:sqlserver://db;password={Made;Up 1};ssl=true"
    assert Masker({"url": url}).params() == {"url": "jdbc:sqlserver://db;password=***;ssl=true"}


def test_only_the_host_of_a_webhook_is_shown():
    given = "https://chat/services/T0/MadeUp,ada@example.org http://b:80?k=a,b,https://c, http://d/e"
    assert Masker({"rayflow.alert": given}).params() == {
        "rayflow.alert": "https://chat/***,ada@example.org http://b:80?***,https://c, http://d/***"
    }


def test_what_only_looks_like_a_value_is_no_secret():
    script = Element("argument", "echo token=$1 password=$PW secret=$(cat x) pw=${pw}")
    assert not secrets_of([Element("shell", children=(script,)), {"pickle": "gAV/dbPw=="}])
    assert secrets_of(Element("env-var", "PGPASSWORD=$up3r s")) >= {"$up3r s"}


def test_a_port_is_no_password():
    text = "http://host:8080?x=1 jdbc:oracle:thin:@db:1521/sales http://[::1]:80?y http://h:${port}?z"
    assert Masker().text(text) == text


def test_a_secret_that_was_cut_or_wrapped_is_hidden():
    masker = Masker(known=["0123456789abcdefghij"])
    assert masker.text("'0123456789abcdefg…' 012345678\n9abcdefghij 0123456") == "'***…' ***\n*** 0123456"


def test_short_secrets_do_not_garble_text():
    masker = Masker({"password": "hive", "token": "1", "secret": "", "use_token": "true"})
    assert masker.text("archive 1 true, with hive or -phive") == "archive 1 true, with *** or -p***"
    assert masker.params() == {"password": "***", "token": "***", "secret": "", "use_token": "true"}


def test_data_loses_only_what_is_plainly_secret():
    data = {"token": "word", "user_key": "u1", "access_token": "abc", "rows": ["a swordfish"]}
    hidden = Masker({"password": "swordfish"}).value(data)
    assert hidden == {**data, "access_token": "***", "rows": ["a ***"]}


def test_each_line_of_a_key_is_hidden():
    assert Masker({"private_key": "AAAABBBBCCCC\nDDDDEEEEFFFF"}).text("> DDDDEEEEFFFF") == "> ***"


@pytest.mark.parametrize(
    "text",
    [
        '{"day": "monday", "api_key": "Made/Up-1"}',
        "{'db': {'password': 'Made/Up-1'}}",
        "curl -H 'Authorization: Bearer Made/Up-1'",
        "host=a password = Made/Up-1 dbname=d",
        "host = a password ='Made/Up-1'",
        "s3a://AKIAEXAMPLE:Made/Up-1@bucket/path",
        "jdbc:sqlserver://db:1433;user=ada@corp;password=Made/Up-1",
    ],
)
def test_a_secret_inside_a_parameter(text):
    assert secrets_of({"given": text}) == {"Made/Up-1"}


@pytest.mark.parametrize(
    "text",
    [
        "https://api:8443?email=ada@example.org",
        "hdfs://nn:port/user/ada@CORP",
        "http://host:8080/path@x hdfs://nn:8020${dir}/ada@CORP",
        "https://ada1815@example.org/x https://augusta-ada.lovelace@example.org/x?design=wide",
        "select * from a join b on a.user_key = b.user_key",
        "password = os.environ['PW']; if password == other: pass",
        "hdfs://nn:${port}/user/ada@CORP",
        "git+ssh://git@example.org:team/app@v1",
        "amqp://ada@one:5672,ada@two:5672",
        "file://C:/users/ada@corp",
        '{"sort_key": "customer", "password_file": "/etc/x"}',
        "HADOOP_TOKEN_FILE_LOCATION=/tmp/tokens secret_region=eu-west-1 token_timeout=3600",
    ],
)
def test_an_ordinary_parameter_has_no_secret(text):
    assert not secrets_of({"given": text})
