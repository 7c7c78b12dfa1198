"""What a Hive script names: tables, files, classes and commands."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?:`[^`]*`|\$\{[^}]*\}|[\w.])+|\S)""",
    re.DOTALL,
)
_STATEMENT = re.compile(r"""(?:--[^\n]*|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^;])+""", re.DOTALL)
_LEADING_COMMENTS = re.compile(r"(?:\s|--[^\n]*)*")
_VARIABLE = re.compile(r"\$\{(?:hivevar:|hiveconf:)?([^{}]+)\}")
_HAVE_FROM_INSIDE = frozenset({"extract", "trim", "substring", "substr", "overlay"})
_END_A_FROM = frozenset(
    {"where", "group", "order", "sort", "cluster", "distribute", "having", "limit", "select", "insert"}
    | {"union", "lateral", "window", "map", "reduce"}
)
_BEFORE_A_CLASS = ("serde", "inputformat", "outputformat", "by")


@dataclass(slots=True)
class Query:
    used: set[str] = field(default_factory=set)
    """Tables and views that must exist, as `name`, or `database.name` outside the default database."""
    created: set[str] = field(default_factory=set)
    files: list[str] = field(default_factory=list)
    sourced: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)


def parse_query(text: str, variables: Mapping[str, str]) -> Query:
    query, known, database = Query(), dict(variables), "default"
    for found in _STATEMENT.finditer(text):
        statement = _LEADING_COMMENTS.sub("", found[0], count=1).strip()
        statement = _VARIABLE.sub(lambda each: known.get(each[1], each[0])[:4096], statement)
        if setting := re.fullmatch(r"(?is)set\s+(?:hivevar:|hiveconf:)?([^=\s]+)\s*=\s*(.*)", statement):
            known[setting[1]] = setting[2]
        elif use := re.fullmatch(r"(?i)use\s+(\S+)", statement):
            database = use[1].strip("`")
        elif added := re.fullmatch(r"(?is)add\s+(?:jar|file|archive)s?\s+(.*)", statement):
            query.files += [word.strip("'\"") for word in added[1].split() if "ivy://" not in word]
        elif source := re.fullmatch(r"(?i)source\s+(\S+)", statement):
            query.sourced.append(source[1])
        elif statement.lower().startswith(("!", "dfs ")):
            query.commands.append(statement[1:] if statement[0] == "!" else f"hdfs dfs {statement[4:]}")
        else:
            _read_statement([token for token in _TOKEN.findall(statement) if token], database, query)
    return query


def _read_statement(tokens: list[str], database: str, query: Query) -> None:
    words = [token.lower() for token in tokens]

    def full(name: str) -> str:
        name = name.replace("`", "")
        name = name if "." in name or name.startswith("${") else f"{database}.{name}"
        return (name if "${" in name else name.lower()).removeprefix("default.")

    for at, token in enumerate(tokens[1:], 1):
        before, text = words[at - 1], token[1:-1]
        if token[0] not in "'\"" or len(token) < 2:
            continue
        is_function = "function" in words[:3] and before == "as"
        if (is_function or before in _BEFORE_A_CLASS) and re.fullmatch(r"(\w+\.)+[A-Z][\w$]*", text):
            query.classes.append(text)
        elif before == "using":
            query.commands.append(text)
        elif before == "jar":
            query.files.append(text)
        elif before in ("location", "directory", "inpath") and words[at - 2] != "local":
            query.paths.append(text)
    if not words or words[0] in ("drop", "show", "grant", "revoke"):
        return
    # `name AS (` defines a common table expression.
    own = {
        full(name) for name, *rest in zip(tokens, words[1:], words[2:], strict=False) if rest == ["as", "("]
    }
    for at, is_created in _table_positions(words):
        if is_created:
            query.created.add(full(tokens[at]))
        elif full(tokens[at]) not in own:
            query.used.add(full(tokens[at]))


def _table_positions(words: list[str]) -> Iterator[tuple[int, bool]]:
    """Where a table is named, and whether the statement makes it."""
    openers, in_from = [""], [False]  # For each open bracket: the word before it, and whether a comma joins.
    for at, word in enumerate(words[:-1]):
        before, after = words[at - 1] if at else "", words[at + 1]
        if word == "(":
            openers.append(before)
            in_from.append(False)
        elif word == ")" and len(openers) > 1:
            del openers[-1], in_from[-1]
        elif word in _END_A_FROM:
            in_from[-1] = False
        is_from = word == "from" and openers[-1] not in _HAVE_FROM_INSIDE and before != "distinct"
        in_from[-1] |= is_from
        if not re.match(r"[\w`$]", after) or after in ("table", "if", "lateral", "values", "select"):
            continue
        is_kind = word in ("table", "view", "exists") and before != "lateral" and len(openers) == 1
        if (is_kind and words[0] in ("create", "import")) or (word, before) == ("to", "rename"):
            yield at + 1, True
        elif (
            is_from
            or (is_kind and word != "exists")
            or word == "join"
            or (word == "," and in_from[-1])
            or (word, before) == ("into", "insert")
            or (word == "update" and not at)
            or (word == "like" and words[0] == "create" and "select" not in words)
        ):
            yield at + 1, False
