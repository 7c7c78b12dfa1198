"""Parses a template into text and the trees of its `${...}` expressions."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, cast

from rayflow.model import named_secret
from rayflow.oozie.el.values import ELError, Value, brief, to_long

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
    try:
        tree = _parse_tree(body)
    except ELError as error:
        raise ELError(f"cannot read {brief(source)}: {error}") from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        if any(map(_misuses_secret, level)):
            # A triggered value could choose a name that is worked out, and `validate` could not list it.
            raise ELError(f"{SECRET} takes one name in quotes, as in ${{{SECRET}('db')}}")
        if not (level := [operand for node in level for operand in operands(node)]):
            return Expression(source, tree)
    raise ELError(f"{brief(source)} is nested deeper than the limit of {MAX_DEPTH}")


def _misuses_secret(tree: Tree) -> bool:
    match tree:
        case FunctionCall(function, (Literal(str(name)),)) if function == SECRET:
            return not named_secret.NAME.fullmatch(name)
    return isinstance(tree, FunctionCall) and tree.name == SECRET


_parse_cached = lru_cache(maxsize=4096)(_parse)


_END = r"(?![\w$])"
_GRAMMAR = rf"""
?start: either | either "?" start ":" start -> choice
?either: both (OR both)*
?both: equality (AND equality)*
?equality: relation (EQUALS relation)*
?relation: sum (COMPARES sum)*
?sum: product ((PLUS | MINUS) product)*
?product: unary (TIMES unary)*
?unary: access | (MINUS | NEGATES) unary -> prefixed
?access: atom ("." member | "[" start "]")*
member: NAME
?atom: "(" start ")"
     | (QUALIFIED | NAME) "(" (start ("," start)*)? ")" -> call
     | NAME -> variable
     | WORD -> word
     | DOUBLE -> double
     | LONG -> long
     | STRING -> string

OR: /\|\||or{_END}/
AND: /&&|and{_END}/
EQUALS: /==|!=|(eq|ne){_END}/
COMPARES: /[<>]=?|[lg][te]{_END}/
PLUS: "+"
MINUS: "-"
TIMES: /[*\/%]|(div|mod){_END}/
NEGATES: /!|(not|empty){_END}/
WORD: /(true|false|null){_END}/
QUALIFIED.2: /{NAME}\s*:\s*{NAME}(?=\s*\()/
NAME: /{NAME}/
DOUBLE.2: /([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+/
LONG: /[0-9]+/
STRING: /'([^'\\]|\\.)*'|"([^"\\]|\\.)*"/s
%ignore /[ \t\r\n]+/
"""
_SPELLINGS = {
    "||": "or", "&&": "and", "!": "not", "eq": "==", "ne": "!=",
    "lt": "<", "gt": ">", "le": "<=", "ge": ">=", "div": "/", "mod": "%",
}  # fmt: skip


class _TreeBuilder:
    """Lark calls the method that is named after a rule, with the list of that rule's children."""

    def either(self, items: list[Any]) -> Tree:
        return Chain(tuple(_SPELLINGS.get(sign, str(sign)) for sign in items[1::2]), tuple(items[::2]))

    both = equality = relation = sum = product = either

    def choice(self, items: list[Tree]) -> Tree:
        return Choice((items[0], items[1], items[2]))

    def prefixed(self, items: list[Any]) -> Tree:
        return Unary(_SPELLINGS.get(items[0], str(items[0])), (items[1],))

    def access(self, items: list[Tree]) -> Tree:
        return Chain(("[]",) * (len(items) - 1), tuple(items))

    def member(self, items: list[str]) -> Tree:
        return Literal(str(items[0]))

    def call(self, items: list[Any]) -> Tree:
        return FunctionCall("".join(items[0].split()), tuple(items[1:]))

    def variable(self, items: list[str]) -> Tree:
        return Variable(str(items[0]))

    def word(self, items: list[str]) -> Tree:
        return Literal(None if items[0] == "null" else items[0] == "true")

    def double(self, items: list[str]) -> Tree:
        return Literal(float(items[0]))

    def long(self, items: list[str]) -> Tree:
        try:
            return Literal(to_long(str(items[0])))
        except ELError:
            raise ELError(f"{brief(items[0])} does not fit in 64 bits") from None

    def string(self, items: list[str]) -> Tree:
        return Literal(re.sub(r"(?s)\\(.)", _unescape, items[0][1:-1]))


def _unescape(match: re.Match[str]) -> str:
    if match[1] not in "\\'\"":
        raise ELError(f"{match[0]} is not an escape; in a string, write a backslash as \\\\")
    return match[1]


@cache
def _parser() -> Any:
    from lark import Lark  # Most actions use only plain variables, and their workers never load it.

    return Lark(_GRAMMAR, parser="lalr", transformer=_TreeBuilder(), maybe_placeholders=False)


def _parse_tree(body: str) -> Tree:
    from lark import UnexpectedCharacters, UnexpectedToken

    try:
        return cast(Tree, _parser().parse(body))
    except UnexpectedCharacters as error:
        found = re.split(r"\b", body[error.pos_in_stream :])[1] if error.char.isalpha() else error.char
    except UnexpectedToken as error:
        found = str(error.token)
    raise ELError(_explain(body, found))


def _explain(body: str, found: str) -> str:
    if not body.strip():
        return "it is empty"
    if re.fullmatch(KEYWORDS, body.strip()):
        return f"'{body.strip()}' is a reserved word"
    if len(found) == 1 and not found.isprintable():
        return f"it has the invisible character U+{ord(found):04X}; remove it, or type a plain space"
    cause = f"'{brief(found)}' is not expected there" if found else "it ends too soon"
    if found == "=":
        return f"{cause}; compare with == or eq"
    if "${" in body:
        return f"{cause}; inside an expression, write a variable without ${{}}"
    if re.match(r"\w+(:?[-=+?]|[#%/])|[#!@*]", body) and found in (":", "#", "@", "=", "%", "*"):
        return f"{cause}; if it is meant for a shell, write \\${{"
    if "?" in body and re.search(r"\w\s+:\s*\w+\s*\(", body):
        return f"{cause}; 'a : f(x)' reads as the function a:f, so write 'a : (f(x))'"
    return cause
