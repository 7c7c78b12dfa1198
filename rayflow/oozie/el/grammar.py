"""The grammar of what stands between `${` and `}`."""

import re
from functools import cache
from typing import Any, cast

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from rayflow.oozie.el.syntax import (
    KEYWORDS,
    NAME,
    Chain,
    Choice,
    FunctionCall,
    Literal,
    Tree,
    Unary,
    Variable,
)
from rayflow.oozie.el.values import ELError, brief, to_long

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


@v_args(inline=True)
class _Builder(Transformer[Token, Tree]):
    def either(self, *items: Any) -> Tree:
        return Chain(tuple(_SPELLINGS.get(sign, str(sign)) for sign in items[1::2]), items[::2])

    both = equality = relation = sum = product = either

    def choice(self, test: Tree, yes: Tree, no: Tree) -> Tree:
        return Choice((test, yes, no))

    def prefixed(self, sign: Token, operand: Tree) -> Tree:
        return Unary(_SPELLINGS.get(sign, str(sign)), (operand,))

    def access(self, *operands: Tree) -> Tree:
        return Chain(("[]",) * (len(operands) - 1), operands)

    def member(self, name: Token) -> Tree:
        return Literal(str(name))

    def call(self, name: Token, *arguments: Tree) -> Tree:
        return FunctionCall("".join(name.split()), arguments)

    def variable(self, name: Token) -> Tree:
        return Variable(str(name))

    def word(self, word: Token) -> Tree:
        return Literal(None if word == "null" else word == "true")

    def double(self, digits: Token) -> Tree:
        return Literal(float(digits))

    def long(self, digits: Token) -> Tree:
        try:
            return Literal(to_long(str(digits)))
        except ELError:
            raise ELError(f"{brief(digits)} does not fit in 64 bits") from None

    def string(self, quoted: Token) -> Tree:
        return Literal(re.sub(r"(?s)\\(.)", _unescape, quoted[1:-1]))


def _unescape(match: re.Match[str]) -> str:
    if match[1] not in "\\'\"":
        raise ELError(f"{match[0]} is not an escape; in a string, write a backslash as \\\\")
    return match[1]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Builder(), maybe_placeholders=False)


def parse_expression(body: str) -> Tree:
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
