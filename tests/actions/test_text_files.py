"""Text that an action reads: captured output, and distcp's lists."""

import pytest

from tests.support.actions import write


def capturing(bench, output):
    file = write(bench.app / "output", output)
    return bench.run(f"<shell><exec>cat</exec><argument>{file}</argument><capture-output/></shell>").data


def test_a_comment_in_captured_output_may_be_in_any_encoding(bench):
    assert capturing(bench, "#für=1\r\n".encode("latin-1") + "city=Zürich\r\n".encode()) == {"city": "Zürich"}
    assert "warning" not in bench.log


@pytest.mark.parametrize("entry", ["city=Zürich", "  city: Zürich", "city=\\\n  Zürich"])
def test_a_captured_entry_that_is_not_utf8_is_named_and_the_rest_is_kept(bench, entry):
    assert capturing(bench, f"rows=5\r{entry}\n".encode("latin-1")) == {"rows": "5", "city": "Z\ufffdrich"}
    assert "the output of cat is not UTF-8 at 'city', and" in bench.log


@pytest.mark.parametrize("path", ["list", "/list"])
def test_a_list_that_cannot_be_read_is_named(bench, monkeypatch, path):
    file = bench.lake / "list" if path.startswith("/") else bench.app / "list"
    body = f"<distcp><arg>-f</arg><arg>{path}</arg><arg>/out</arg></distcp>"
    write(file, "/a\n/zoë\n".encode("latin-1"))
    assert "list:2: this is not UTF-8" in bench.error(body).message
    monkeypatch.setattr("rayflow.actions.distcp._MOST_LISTED", 2**20)
    write(file, b"\n" * (2**20 + 1))
    assert "list: is larger than the limit of 1 MiB" in bench.error(body).message
