"""The parsers that rayflow wrote give a result or their own error, within a cap on time and memory.

Each text is made of its language's own pieces, with parts of it repeated many times, which is what brings
out deep recursion and slow regular expressions. PROPERTY_EFFORT=30 makes it a long search.
"""

from contextlib import chdir, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from rayflow.actions.hadoop.fs_shell.call import UnsupportedError
from rayflow.files.filesystem import Files
from rayflow.hive.connection import HiveError
from rayflow.hive.script import substitute
from rayflow.hive.session import Caller, Session
from rayflow.model.cron import CronTimes, Dialect, check_weekdays, read_cron
from rayflow.model.errors import InputError
from rayflow.oozie import el
from tests.support.caps import capped, seeded
from tests.support.fs_shell import fs

ODD = ["\0", "é", "٣", "²", "\n", "\\", "\udc80", "9" * 30, "0", "1", "-1"]


def texts(pieces, most=20_000):
    part = st.lists(st.sampled_from([*pieces, *pieces, *ODD]), max_size=5).map("".join)
    times = st.sampled_from([1, 1, 1, 2, 40, most // 20, most])
    return st.builds(lambda a, b, c, d, e, n: a + b * n + c + d * n + e, part, part, part, part, part, times)


def words(text, separator=" "):
    return text.split(separator)


def split(text):
    return words(text, "|")


EL = words("${ } ( ) [ ] . , ? : ' \" + - * / % == < && || ! 1.5 1e999 x y true null KB")
EL += [*split(" | div | empty | ? 1 : |'(a*)*b'|'$9'"), *(f"{name}(" for name in el.BASIC)]
OPERANDS = st.sampled_from(["x", "y", "null", "1e308", "9" * 19, "-1", "0", "''", "'1'"])
OPERANDS |= texts(words("( ) [ ] { } * + ? ^ $ . | & - , a \\\\ p Q E < > = ! i x"), 400).map("'{}'".format)


def calls(operands):
    called = st.tuples(st.sampled_from(list(el.BASIC)), st.lists(operands, min_size=1, max_size=3))
    joined = st.tuples(operands, st.sampled_from(words("+ - * / % < == and")), operands)
    return called.map(lambda call: f"{call[0]}({', '.join(call[1])})") | joined.map(" ".join)


@seeded(400)
@given(texts(EL) | st.recursive(OPERANDS, calls, max_leaves=8))
@capped()
def test_expressions(text):
    for template in (text, f"${{{text}}}"):
        with suppress(el.ELError):
            el.uses(template)
            assert isinstance(el.render(template, {"x": "a" * 40, "y": {"x": 1}}), str)


CRON = words("* ? / - , # L W LW C 5 7 29 31 59 60 2099 MON sun JAN dec @daily")
FIELDS = st.sampled_from(["*", "?", "2", "L", "2,", "2#5,", "L-30W,", "31W,"])
LISTS = st.builds(lambda field, n: (field * n).rstrip(","), FIELDS, st.sampled_from([1, 1, 20_000]))


@seeded(300)
@given(st.dictionaries(st.integers(0, 5), LISTS | texts(CRON), max_size=3), st.sampled_from(Dialect))
@capped()
def test_cron(fields, dialect):
    expression = " ".join(fields.get(n, "*" if n < 5 else "") for n in range(6))
    now = datetime(2026, 3, 29, tzinfo=UTC)
    with suppress(InputError):
        check_weekdays(expression)
    with suppress(InputError):
        times = CronTimes(read_cron(expression, dialect), ZoneInfo("Europe/Berlin"))
        assert (times.first_from(now) or now) >= now >= (times.last_until(now) or now)


# No piece starts a path that exists outside the test's folder.
HIVE = split("""; |'|"|`|--|/*|*/|/*+|(|)|,|=|<|!|${|}|${a}|a| |'/p'|\\;|a.|self|set hivevar:a=|sort by """)
HIVE += split("location |like |drop |if exists |partition |using |tblproperties |hash(|as |serde ")
STARTS = split(
    "|set |set mapred.reduce.tasks=|dfs |add jar |add file |add archive |source |select "
    "|create external table t "
    "|alter table t |alter table t drop partition (a|insert overwrite directory |load data local inpath "
)


@seeded(400)
@given(st.sampled_from(STARTS), texts(HIVE, 4000))
@capped()
def test_hives_statements(start, text):
    engine = SimpleNamespace(do=lambda **_: None, ask=lambda **_: iter([("done", None)]))
    with TemporaryDirectory() as folder, suppress(HiveError):
        Path(folder, "self").write_text("source self;")
        files = Files({"hdfs://": f"file://{folder}"}, "hdfs://lake", user="ana")
        caller = Caller(
            files, Path(folder), Path(folder), {}, fetch=None, run=lambda _: 0, print=len, say=len
        )
        Session(engine, caller).run(start + text, "script")


NAMES = ["${a}", "${b}", "${c}", "${", "}", "$", "a", "b"]


@seeded(60)
@given(texts(NAMES, 2000), st.dictionaries(st.sampled_from("abc"), texts(NAMES, 2000)))
@capped()
def test_hives_variables(text, values):
    with suppress(HiveError):
        result = substitute(text, values.get)
        assert not [name for name in values if f"${{{name}}}" in result and values[name] != f"${{{name}}}"]


# No command here takes a local path, and no piece makes a scheme or a "..", so all stays in one folder.
COMMANDS = words("cat chgrp chmod chown count cp du find head ls mkdir mv rm rmdir setrep stat tail test")
COMMANDS += words("text touch touchz")
FLAGS = "-r -R -p -d -e -h -s -t -q -name -iname -print0 -a -- - ( ) 755 u+x a=rw, ana:eng 20260105:010203"
PATHS = words("/ a b * ? [ ] ^ - { } , % %Y %n + = x")


@seeded(300)
@given(
    st.sampled_from(COMMANDS),
    st.lists(st.sampled_from(words(FLAGS)) | texts(PATHS, 4000), max_size=4),
)
@capped()
def test_hadoop_fs(command, typed):
    arguments = [word.replace("\0", "") for word in typed]  # No command line has one.
    with TemporaryDirectory() as folder, chdir(folder), suppress(UnsupportedError):
        files = Files({"hdfs://": f"file://{folder}"}, "hdfs://lake", user="ana")
        fs(files, "-mkdir", "-p", "/a/b", "/user/ana")
        fs(files, "-touchz", "/a/" + "a" * 40, "b")
        assert fs(files, f"-{command}", *arguments)[0] in (0, 1, 255)
