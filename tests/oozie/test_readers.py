"""Files as people really save them, and any input at all: a result or a clear error, within a cap."""

from contextlib import suppress
from pathlib import Path

import javaproperties
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from rayflow.files.filesystem import Files
from rayflow.model.errors import DefinitionError, InputError
from rayflow.oozie import el, xml_parser
from rayflow.oozie.apps import locate
from rayflow.oozie.el import java_regex
from rayflow.oozie.properties import parse_properties, resolve
from rayflow.oozie.validate import validate
from rayflow.oozie.workflow.loading import load_workflow
from rayflow.render.drawing import as_svg, as_text
from tests.support.caps import capped, seeded
from tests.support.edits import edited_xml
from tests.support.workflows import action, configuration, decision, fork, load, shell, workflow, write

EXAMPLES = seeded(150)
LETTERS = st.characters(codec="utf-8", min_codepoint=1)


def declared(encoding, xml):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{xml}'.encode(encoding)


@pytest.mark.parametrize(
    ("word", "save"),
    [
        ("Zürich 数据", lambda xml: xml.encode("utf-8-sig")),
        ("Zürich 数据", lambda xml: xml.replace("\n", "\r\n").encode()),
        ("Zürich 数据", lambda xml: xml.encode("utf-16")),
        ("Zürich 数据", lambda xml: declared("UTF-16", xml)),
        ("Zürich 数据", lambda xml: b"\n  " + declared("UTF-8", xml)),
        ("Zürich 数据", lambda xml: xml.encode("ascii", "xmlcharrefreplace")),
        ("Zürich", lambda xml: declared("ISO-8859-1", xml)),
        ("5 €", lambda xml: declared("windows-1252", xml)),
        ("数据", lambda xml: declared("GBK", xml)),
        ("表示", lambda xml: declared("Shift_JIS", xml)),
    ],
)
def test_xml_however_it_was_saved(tmp_path, word, save):
    folder = tmp_path / "每日 R&D #1 [a]"
    graph, _ = load(folder, save(workflow(action(body=shell(f"{word}\n<!-- note -->!")))))
    assert graph.nodes["a"].body.value("argument") == f"{word}\n!"
    assert [report.valid for report in validate([tmp_path])] == [True]


@pytest.mark.parametrize(
    ("data", "line", "words"),
    [
        ("<a>\nZürich</a>".encode("latin-1"), 2, "save the file as UTF-8"),
        (b"<a>\n${a && b}</a>", 2, "&amp;"),
        (b"<a>\n${a < 1}</a>", 2, "&lt;"),
        (b'<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]><a>&e;</a>', 1, "never loaded"),
        (b"<a>" * 100 + b"</a>" * 100, 1, "limit of 64"),
        (b" \n", None, "empty"),
    ],
)
def test_bad_xml_is_refused_with_its_cause(data, line, words):
    with pytest.raises(DefinitionError, match=words) as refusal:
        xml_parser.parse_xml(data, "w.xml")
    assert refusal.value.problems[0].line == line


@pytest.mark.parametrize(
    "data",
    [
        "city=Zürich 😀\nn=1".encode("utf-8-sig"),
        "city=Zürich 😀\r\nn=1\r\n".encode(),
        "city=Zürich 😀\rn=1\r".encode(),
        "  city = Zürich 😀 \t\n\n! note\nn: 1 ".encode(),
        "city=Zür\\\r\n    ich 😀\nn=0\nn=1".encode(),
        rb"city=Z\u00fcrich \ud83d\ude00" + b"\nn 1",
        "# für\n".encode("latin-1") + "city=Zürich 😀\nn=1".encode(),
    ],
)
def test_properties_however_they_were_saved(data):
    assert parse_properties(data, "job.properties") == {"city": "Zürich 😀", "n": "1"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("n=1\ncity=Zürich".encode("latin-1"), "p:2: this is not UTF-8"),
        ("n=1\r\n".encode("utf-16"), "p:1: this is not UTF-8"),
        (b"n=1\ndir=C:\\users\\ada", r"p:2: .*write a backslash as"),
    ],
)
def test_bad_properties_are_refused_with_their_cause(data, message):
    with pytest.raises(DefinitionError, match=message):
        parse_properties(data, "p")


@EXAMPLES
@given(st.dictionaries(st.text(LETTERS, min_size=1), st.text(LETTERS)))
@capped()
def test_properties_that_java_wrote_are_read_back(written):
    data = javaproperties.dumps(written).encode()
    assert parse_properties(data, "p") == {name: value.strip() for name, value in written.items()}


@EXAMPLES
@given(st.binary() | st.text("ab=: \\u0\n\r#${}<>/&;").map(str.encode))
@capped()
def test_any_bytes(data):
    with suppress(InputError):
        assert all(isinstance(value, str) for value in resolve(parse_properties(data, "p")).values())
    with suppress(InputError):
        assert xml_parser.parse_xml(data, "x").tag


ATOMS = st.sampled_from(
    [
        "0",
        "1",
        "-1",
        "2.5",
        "1e308",
        "9223372036854775807",
        "99999999999999999999",
        "'a'",
        "''",
        "'7'",
        "'('",
        "'$1'",
        "'\\\\'",
        '"["',
        "true",
        "null",
        "n",
        "s",
        "m",
        "GB",
        "unset",
    ]
)
OPERATORS = st.sampled_from(["+", "-", "*", "/", "%", "div", "mod", "==", "!=", "<", "ge", "and", "or"])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, OPERATORS, inner),
        st.builds("{} {}".format, st.sampled_from(["-", "not", "empty"]), inner),
        st.builds("({} ? {} : {})".format, inner, inner, inner),
        st.builds("{}[{}]".format, inner, inner),
        st.builds(
            "{}({})".format, st.sampled_from(sorted(el.BASIC)), st.lists(inner, max_size=3).map(",".join)
        ),
    ),
    max_leaves=8,
)


@seeded(400)
@given(EXPRESSIONS.map("${{{}}}".format) | st.text("${}'\"\\()[]a1.e?:+! ") | st.text().map("${{{}}}".format))
@capped()
def test_any_expression(template):
    with suppress(el.ELError):
        assert isinstance(el.render(template, {"n": "12", "s": "a,b", "m": {"a": "1"}}), str)


@EXAMPLES
@given(st.text("ab.*+?()[]{}\\|^$-,12<>=!&:QEpPk", max_size=12), st.text("a$\\1{}", max_size=4))
@capped()
def test_any_pattern(pattern, replacement):
    with suppress(el.ELError):
        assert isinstance(el.render("${replaceAll('aab', p, r)}", {"p": pattern, "r": replacement}), str)


@EXAMPLES
@given(st.text())
@capped()
def test_a_value_and_a_quoted_text_come_out_as_they_went_in(text):
    quoted = text.replace("\\", "\\\\").replace("'", "\\'")
    assert el.render(f"${{value}}|${{'{quoted}'}}", {"value": f"<{text}>"}) == f"<{text}>|{text}"


@EXAMPLES
@given(st.integers(-(10**9), 10**9), st.integers(-(10**9), 10**9), st.integers(1, 1000))
@capped()
def test_arithmetic_is_javas(a, b, c):
    remainder = abs(b) % c * (-1 if b < 0 else 1)
    assert el.render("${a * 2 - b % c}", {"a": str(a), "b": str(b), "c": str(c)}) == str(a * 2 - remainder)


@pytest.mark.parametrize(
    "template",
    [
        "${" + "(1+" * 5000 + "1" + ")" * 5000 + "}",
        "${" + "-" * 20_000 + "1}",
        "${" + "replaceAll(" * 12 + "big" + ", '.', big)" * 12 + "}",
        "${" * 100_000,
    ],
    ids=["brackets", "signs", "growth", "openings"],
)
def test_an_expression_past_a_limit_is_refused(template):
    with pytest.raises(el.ELError) as refusal:
        el.render(template, {"big": "x" * 1000})
    assert len(str(refusal.value)) < 500


SOUND = workflow(
    decision("a", [("f", "${n gt 1}")], "end"),
    fork("f", "b", "c"),
    action(
        "b", shell("${n}", settings=configuration({"rayflow.timeout": "1m"})), "j", attributes='retry-max="2"'
    ),
    action("c", '<fs><move source="/a" target="/b"/></fs>', "j", attributes='cred="k"'),
    '<join name="j" to="end"/>',
    head=configuration({"n": "2"}, "parameters")
    + f"<global>{configuration({'x': 'y'})}</global>"
    + '<credentials><credential name="k" type="hcat"/></credentials>',
)
WORDS = st.sampled_from(["", " ", "a", "j", "f", "end", "${", "${n}", "${unset}", "-1", "1e999", "9" * 5000])


@EXAMPLES
@given(edited_xml(SOUND, WORDS))
@capped()
def test_any_edit_of_a_sound_workflow(tmp_path, xml):
    write(tmp_path, {"workflow.xml": xml})
    [report] = validate([tmp_path])
    try:
        graph, _ = load_workflow(locate(str(tmp_path), {}, Files({}), staging=tmp_path))
    except DefinitionError as error:
        assert all(Path(problem.path).name == "workflow.xml" for problem in error.problems)
    else:
        assert report.valid
        assert as_text(graph) and etree.fromstring(as_svg(graph)) is not None


def test_a_pattern_that_backtracks_for_ever_is_stopped(monkeypatch):
    assert java_regex.MAX_SECONDS == 5
    monkeypatch.setattr(java_regex, "MAX_SECONDS", 0.05)
    with pytest.raises(el.ELError, match=r"took over the limit of 0\.05 seconds"):
        el.render("${replaceAll(text, '(a|aa)+$', '')}", {"text": "a" * 60 + "!"})


def test_a_pasted_no_break_space_is_named():
    with pytest.raises(el.ELError, match=r"invisible character U\+00A0"):
        el.render("${n\xa0gt 1}", {"n": "2"})
