"""A template, split into text and the trees of its expressions."""

import re
from dataclasses import dataclass
from functools import lru_cache

from rayflow.model import named_secret
from rayflow.oozie.el.values import ELError, Value, brief

MAX_EXPRESSION = 65_536
"""The most characters in one `${...}`."""
MAX_DEPTH = 100
SECRET = "secret"
"""The name of the function that reads a named secret."""

KEYWORDS = "and|or|not|eq|ne|lt|gt|le|ge|true|false|null|empty|div|mod|instanceof"
NAME = rf"(?!(?:{KEYWORDS})(?![\w$]))(?:[^\W\d]|\$)[\w$]*"

_LONE_NAME = re.compile(rf"\s*({NAME})\s*", re.ASCII)
BODY = re.compile(r"""((?:[^'"}]++|'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")*+)\}""", re.DOTALL)
_LONGEST_CACHED = 4096


@dataclass(frozen=True, slots=True)
class Literal:
    value: Value


@dataclass(frozen=True, slots=True)
class Variable:
    name: str


@dataclass(frozen=True, slots=True)
class FunctionCall:
    name: str
    operands: tuple["Tree", ...]


@dataclass(frozen=True, slots=True)
class Unary:
    operator: str
    operands: tuple["Tree"]


@dataclass(frozen=True, slots=True)
class Chain:
    """Operands with one of `operators` between each pair. It is flat, so a long one is not a deep one."""

    operators: tuple[str, ...]
    operands: tuple["Tree", ...]


@dataclass(frozen=True, slots=True)
class Choice:
    operands: tuple["Tree", "Tree", "Tree"]


Tree = Literal | Variable | FunctionCall | Unary | Chain | Choice


@dataclass(frozen=True, slots=True)
class Expression:
    source: str
    """As written, with its `${` and `}`."""
    tree: Tree


def operands(tree: Tree) -> tuple[Tree, ...]:
    return () if isinstance(tree, Literal | Variable) else tree.operands


def split(template: str) -> list[str | Expression]:
    """Text and expressions, in order. In the text, `\\${` has become `${`."""
    parts: list[str | Expression] = []
    position = 0
    while (start := template.find("${", position)) >= 0:
        if start > position and template[start - 1] == "\\":
            parts.append(template[position : start - 1] + "${")
            position = start + 2
            continue
        body = BODY.match(template, start + 2)
        if not body:
            raise ELError(f"a quote or the closing '}}' is missing in {brief(template[start:])}")
        parts += [template[position:start], parse(body[1])]
        position = body.end()
    parts.append(template[position:])
    return [part for part in parts if part]


def parse(body: str) -> Expression:
    """Parses what stands between `${` and `}`."""
    return _parse_cached(body) if len(body) <= _LONGEST_CACHED else _parse(body)


def _parse(body: str) -> Expression:
    source = f"${{{body}}}"
    if len(body) > MAX_EXPRESSION:
        raise ELError(f"{brief(source)} is longer than the limit of {MAX_EXPRESSION:,} characters")
    if name := _LONE_NAME.fullmatch(body):
        return Expression(source, Variable(name[1]))
    # Most actions use nothing but plain variables, and their workers are spared building the parser.
    from rayflow.oozie.el.grammar import parse_expression

    try:
        tree = parse_expression(body)
    except ELError as error:
        raise ELError(f"cannot read {brief(source)}: {error}") from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        if not all(
            _names_in_quotes(node) for node in level if isinstance(node, FunctionCall) and node.name == SECRET
        ):
            # A triggered value could choose a name that is worked out, and `validate` could not list it.
            raise ELError(f"{SECRET} takes one name in quotes, as in ${{{SECRET}('db')}}")
        if not (level := [operand for node in level for operand in operands(node)]):
            return Expression(source, tree)
    raise ELError(f"{brief(source)} is nested deeper than the limit of {MAX_DEPTH}")


def _names_in_quotes(call: FunctionCall) -> bool:
    match call.operands:
        case (Literal(str(name)),):
            return bool(named_secret.NAME.fullmatch(name))
    return False


_parse_cached = lru_cache(maxsize=4096)(_parse)
