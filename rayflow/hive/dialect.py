"""Rewrites a Hive statement as the one that does the same on Spark."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rayflow.hive.connection import HiveError, OnlyHiveError
from rayflow.hive.script import VARIABLE, with_blank_strings

_GENERIC = "org.apache.hadoop.hive.ql.udf.generic.Generic"
HIVES_OWN = {
    "add_months": f"{_GENERIC}UDFAddMonths",
    "field": f"{_GENERIC}UDFField",
    "greatest": f"{_GENERIC}UDFGreatest",
    "hash": f"{_GENERIC}UDFHash",
    "least": f"{_GENERIC}UDFLeast",
    "parse_url": "org.apache.hadoop.hive.ql.udf.UDFParseUrl",
    "percentile_approx": f"{_GENERIC}UDAFPercentileApprox",
    "sqrt": "org.apache.hadoop.hive.ql.udf.UDFSqrt",
}
"""The functions that Spark lacks, or that give another answer there."""
_SPARKS_NAMES = {
    "java_method": "try_reflect",
    "reflect": "try_reflect",
    "std": "stddev_pop",
    "stddev": "stddev_pop",
    "variance": "var_pop",
}
_SERDES = {
    "org.apache.hadoop.hive.contrib.serde2.RegexSerDe": "org.apache.hadoop.hive.serde2.RegexSerDe",
    "org.apache.hadoop.hive.serde2.JsonSerDe": "org.apache.hive.hcatalog.data.JsonSerDe",
}
_TEXT = r"""('_*'|"_*")"""
_NAME = r"((?:`[^`]*`|\w+)(?:\s*\.\s*(?:`[^`]*`|\w+))?)"
_DOTTED = re.compile(r"`(\w+)\.(\w+)`")


@dataclass(frozen=True, slots=True)
class Places:
    """What the paths and commands in a statement stand for."""

    shared: Callable[[str], str]
    local: Callable[[str], str]
    command: Callable[[str], str]


def quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _unquoted(literal: str) -> str:
    escapes = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "0": "\0", "%": "\\%", "_": "\\_"}

    def plain(found: re.Match[str]) -> str:
        code = found[1]
        if len(code) == 1:
            return escapes.get(code, code)
        return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))

    return re.sub(r"\\(u[0-9a-fA-F]{4}|[01][0-7]{2}|.)", plain, literal[1:-1], flags=re.DOTALL)


class _Sql:
    """A statement that is searched with its strings blanked, so that no word inside one is taken for SQL."""

    def __init__(self, text: str) -> None:
        self.text = text

    def find(self, pattern: str) -> list[re.Match[str]]:
        return list(re.finditer(pattern, with_blank_strings(self.text), re.IGNORECASE | re.DOTALL))

    def replace(self, pattern: str, new: Callable[[str], str]) -> None:
        """Replaces the pattern's first group."""
        pieces, at = list[str](), 0
        for found in self.find(pattern):
            start, end = found.span(1)
            pieces += self.text[at:start], new(self.text[start:end])
            at = end
        self.text = "".join(pieces) + self.text[at:]

    def replace_strings(self, before: str, new: Callable[[str], str]) -> None:
        self.replace(rf"{before}\s*{_TEXT}", lambda literal: quoted(new(_unquoted(literal))))


def requests_for(statement: str, places: Places) -> list[dict[str, Any]]:
    """What to ask of the engine. It is nothing for a statement that only tunes Hive."""
    sql = _Sql(statement)
    # Hive's SHOW CREATE TABLE quotes a database and a table as one name.
    sql.replace(r"\b(?:table|view|exists)\s+(`\w+\.\w+`)", lambda name: _DOTTED.sub(r"`\1`.`\2`", name))
    if sql.find(r"^analyze\s+table\b"):
        return []
    if sql.find(r"^(create|alter)\b") and re.search(
        r"""(?i)['"]transactional['"]\s*=\s*['"]true""", sql.text
    ):
        raise OnlyHiveError("Spark cannot read or write a transactional table's files; make it a plain table")
    if turned := re.fullmatch(
        rf"""(?i)alter\s+table\s+{_NAME}\s+set\s+tblproperties\s*\(\s*['"](?-i:EXTERNAL)['"]\s*=\s*['"](\w+)['"]\s*\)""",
        sql.text,
    ):
        return [{"table": turned[1], "external": turned[2].lower() == "true"}]
    if dropping := _drop_of_ranges(sql):
        return [dropping]
    _follow_places(sql, places)
    _forgive_absence(sql)
    if not sql.find(r"\bdistribute\s+by\b"):  # With little data Hive has one reducer, and so a total order.
        sql.replace(r"\b(sort)\s+by\b", lambda _: "ORDER")
    sql.replace_strings(r"\bserde", lambda name: _SERDES.get(name, name))
    sql.replace(r"\bstored\s+as\s+((parquet|orc|avro)file)\b", lambda name: name[:-4])
    sql.replace(r"(?<![\w.`])(input__file__name)\b", lambda _: "input_file_name()")
    functions, kind = _use_hives_functions(sql), _table_kind(sql)
    for made in sql.find(r"^create\s+temporary\s+table\s+(if\s+not\s+exists\s+)?`?(\w+)\b`?(?![`.])"):
        return [
            *functions,
            {"temporary": made[2], "may_exist": bool(made[1]), "rest": sql.text[made.end() :]},
        ]
    return [*functions, {"sql": sql.text, **kind}]


def _drop_of_ranges(sql: _Sql) -> dict[str, Any] | None:
    """Spark drops partitions only by `=`."""
    start = sql.find(rf"^alter\s+table\s+{_NAME}\s+drop\s+(?:if\s+exists\s+)?(?=partition\b.*[<>!])")
    if not start:
        return None
    condition = rf"\s*`?(\w+)`?\s*(<=|>=|<>|!=|==|[<>=])\s*(?:date\s*)?({_TEXT}|-?[\d.]+)\s*"
    partition = rf"partition\s*\({condition}(?:,{condition})*\)\s*"
    ending = r"(?:ignore\s+protection\s*)?(?:purge)?"
    if not re.fullmatch(rf"(?i){partition}(?:,\s*{partition})*{ending}", start[0].string[start[0].end() :]):
        raise OnlyHiveError("each condition on a partition must be a key, a comparison and a constant")
    ranges: list[list[list[str]]] = []
    for found in sql.find(rf"([(,]){condition}"):
        value = sql.text[found.start(4) : found.end(4)]
        if unset := VARIABLE.search(value):  # As text it is less than every date, so > would drop them all.
            raise HiveError(f"the variable {unset[1]} is not set")
        if found[1] == "(":
            ranges.append([])
        operator = {"!=": "<>", "==": "="}.get(found[3], found[3])
        ranges[-1].append([found[2], operator, _unquoted(value) if found[5] else value])
    return {"table": start[0][1], "ranges": ranges}


def _follow_places(sql: _Sql, places: Places) -> None:
    def checked(place: Callable[[str], str]) -> Callable[[str], str]:
        def follow(path: str) -> str:
            if unset := VARIABLE.search(path):
                raise HiveError(f"the variable {unset[1]} is not set")
            if not path.strip():
                raise HiveError("a path is empty")
            return place(path)

        return follow

    sql.replace_strings(r"\b(?:overwrite|data)\s+local\s+(?:directory|inpath)", checked(places.local))
    sql.replace_strings(r"\b(?:overwrite\s+directory|data\s+inpath)", checked(places.shared))
    if sql.find(r"^(create|alter)\b"):
        sql.replace_strings(r"\blocation", checked(places.shared))
    if sql.find(r"^create\s+(temporary\s+)?function\b"):
        sql.replace_strings(r"\b(?:jar|file|archive)", checked(places.shared))
    else:
        sql.replace_strings(r"\busing", places.command)


def _forgive_absence(sql: _Sql) -> None:
    """Hive drops what is not there without complaint."""
    sql.replace(
        r"^drop\s+(?:table|view|(?:temporary\s+)?function)\b()(?!\s+if\s+exists\b)", lambda _: " IF EXISTS"
    )
    sql.replace(
        rf"^alter\s+table\s+{_NAME.replace('(', '(?:', 1)}\s+drop()\s+partition\b", lambda _: " IF EXISTS"
    )


def _use_hives_functions(sql: _Sql) -> list[dict[str, Any]]:
    call = r"(?<![\w.`])(?<!table )(?<!exists )(?<!into )(?<!view )({})\s*\("
    sql.replace(call.format("|".join(_SPARKS_NAMES)), lambda name: _SPARKS_NAMES[name.lower()])
    own = call.format("|".join(HIVES_OWN))
    used = sorted({each[1].lower() for each in sql.find(own)})
    # A view outlives the session, and so can call only a function that does too.
    lasting = bool(sql.find(r"^(create|alter)\s+(or\s+replace\s+)?view\b"))
    prefix = "default.hive_" if lasting else "hive_"
    sql.replace(own, lambda name: prefix + name.lower())
    create = "CREATE FUNCTION IF NOT EXISTS" if lasting else "CREATE OR REPLACE TEMPORARY FUNCTION"
    return [{"sql": f"{create} {prefix}{name} AS '{HIVES_OWN[name]}'"} for name in used]


def _table_kind(sql: _Sql) -> dict[str, Any]:
    """Says whether DROP keeps a new table's files, where Spark would decide otherwise."""
    for made in sql.find(rf"^create\s+(external\s+)?table\s+(?:if\s+not\s+exists\s+)?{_NAME}"):
        has_location = bool(sql.find(rf"\blocation\s*{_TEXT}"))
        takes_its_folder = not has_location and not sql.find(r"\bas[\s(]+(select|with|from|values)\b")
        is_copy = re.match(r"(?i)\s+like\b", sql.text[made.end() :])  # Spark cannot parse EXTERNAL with it.
        if takes_its_folder or is_copy or bool(made[1]) != has_location:
            sql.replace(r"^create\s+(external\s+)", lambda _: "")
            return {"table": made[2], "external": bool(made[1]), "takes_its_folder": takes_its_folder}
    return {}
