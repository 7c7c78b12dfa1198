from dataclasses import replace

import pytest
import sqlalchemy as sa

from rayflow.model.element import Element
from rayflow.model.graph import Action
from rayflow.store import encryption, param_index, run_secrets, run_specs, run_writes, runs, tables
from rayflow.store.master_key import MasterKey
from rayflow.store.store import Store
from tests.support import history

PLAIN = history.spec_of(history.chain("plain", 2), day="é\0\ud800")
_LOGIN = Element("shell", children=(Element("env-var", "DB_PASSWORD=in-the-graph"),))
LOGS_IN = replace(PLAIN, workflow=history.workflow("logs-in", Action("a", _LOGIN, "end", "fail")))


@pytest.fixture
def database(database_url, tmp_path):
    store = Store.open(database_url, str(tmp_path / "storage"), MasterKey("k" * 40, tmp_path / "key"))
    yield store.database
    store.close()


def test_runs_that_are_written_together_each_have_their_own_spec_secrets_and_index(database):
    expected = [
        (PLAIN, set()),
        (replace(PLAIN, params={"day": "2", "api_key": "in-a-param"}), {"in-a-param"}),
        (PLAIN, set()),
        (LOGS_IN, {"in-the-graph"}),
        (replace(LOGS_IN, params={"day": "2"}), {"in-the-graph"}),
        (replace(PLAIN, mounts={"hdfs://": "webhdfs://ada:in-a-mount@host/"}), {"in-a-mount"}),
        (PLAIN, set()),
    ]
    text_of = sa.select(tables.specs.c.run_id, sa.type_coerce(tables.specs.c.spec, sa.Text))

    with database.write() as connection:
        rows = run_writes.create_all(connection, [(spec, "ada", None, False) for spec, _ in expected])

    with database.read() as connection:
        texts = dict(connection.execute(text_of).all())
        for row, (spec, secrets) in zip(rows, expected, strict=True):
            assert runs.spec_of(connection, row.id) == spec
            assert run_secrets.of(connection, row.id) == secrets
            assert texts[row.id].startswith(encryption.TEXT_MARK) == bool(secrets)
        together = {row.id: spec for row, spec, _ in run_specs.with_rows(connection, list(texts))}
        assert [together[row.id] for row in rows] == [spec for spec, _ in expected]
        assert together[rows[0].id].workflow is together[rows[1].id].workflow
        found = runs.select(connection, runs.ROWS.where(param_index.has({"day": "2"})))
        assert {row.id for row in found} == {rows[1].id, rows[4].id}
