"""Text that an action reads: captured output, and distcp's lists."""

import pytest

from rayflow.actions.programs import captured_data
from rayflow.model.errors import ActionError
from tests.support.actions import write


def test_a_comment_or_a_log_line_in_captured_output_may_be_in_any_encoding():
    output = "#für=1\r\nloaded Köln, rows=2\r\n".encode("latin-1") + "city=Zürich \ufffd\r\n".encode()
    assert captured_data(output, "job") == {"loaded": "K\ufffdln, rows=2", "city": "Zürich \ufffd"}


@pytest.mark.parametrize(("encoding", "place"), [("latin-1", "'city'"), ("utf-16", "")])
def test_captured_output_that_is_not_utf8_is_refused(encoding, place):
    with pytest.raises(ActionError, match=f"the output of job is not UTF-8 text at {place}"):
        captured_data("city=Zürich\n".encode(encoding), "job")


@pytest.mark.parametrize("path", ["list", "/list"])
def test_a_list_that_cannot_be_read_is_named(bench, monkeypatch, path):
    file = bench.lake / "list" if path.startswith("/") else bench.app / "list"
    body = f"<distcp><arg>-f</arg><arg>{path}</arg><arg>/out</arg></distcp>"
    write(file, "/a\n/zoë\n".encode("latin-1"))
    assert "list:2: this is not UTF-8" in bench.error(body).message
    monkeypatch.setattr("rayflow.actions.distcp._MOST_LISTED", 2**20)
    write(file, b"\n" * (2**20 + 1))
    assert "list: is larger than the limit of 1 MiB" in bench.error(body).message
