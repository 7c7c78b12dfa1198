"""Evaluates an expression's tree."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rayflow.model.errors import did_you_mean
from rayflow.oozie.el.secrets import Reference, called, joined
from rayflow.oozie.el.syntax import SECRET, Chain, Choice, FunctionCall, Literal, Tree, Unary, Variable
from rayflow.oozie.el.values import (
    ELError,
    Value,
    check_size,
    looks_fractional,
    to_boolean,
    to_double,
    to_long,
    to_map,
    to_text,
    trim,
    wrap_long,
)

CONSTANTS: Mapping[str, Value] = {
    "KB": 2**10,
    "MB": 2**20,
    "GB": 2**30,
    "TB": 2**40,
    "PB": 2**50,
    "MINUTES": 1,
    "HOURS": 60,
    "DAYS": 24 * 60,
    "RECORDS": "org.apache.hadoop.mapred.Task$Counter",
    "MAP_IN": "MAP_INPUT_RECORDS",
    "MAP_OUT": "MAP_OUTPUT_RECORDS",
    "REDUCE_IN": "REDUCE_INPUT_RECORDS",
    "REDUCE_OUT": "REDUCE_OUTPUT_RECORDS",
    "GROUPS": "REDUCE_INPUT_GROUPS",
}

_COERCIONS: Mapping[type, Callable[[Value], Value]] = {
    str: to_text,
    int: to_long,
    dict: to_map,
    object: lambda value: value,
}
_ON_TEXT = ("concat", "replaceAll", "appendAll", "trim", "urlEncode")
"""These functions need only their arguments, so a call on a secret can be deferred to the worker."""
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_COMPARISONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


@dataclass(frozen=True, slots=True)
class Function:
    call: Callable[..., Value]
    takes: tuple[type, ...] = ()
    """What each argument is coerced to: `str`, `int`, `dict`, or `object` to leave it as it is."""


Functions = Mapping[str, Function]


class UnsetVariableError(ELError):
    """An expression needs a variable that has no value."""


def describe_unset(name: str, known: Iterable[str]) -> str:
    names = list(known)
    message = f"the variable '{name}' is not set; set it with -D {name}=..."
    if longer := next((other for other in names if other.startswith((f"{name}.", f"{name}-"))), None):
        return f"{message}, or read the property '{longer}' with wf:conf('{longer}')"
    return message + did_you_mean(name, names)


def describe_misuse(name: str, arguments: int, functions: Functions) -> str | None:
    """Why a call cannot work, if it cannot."""
    if name not in functions:
        return f"there is no function '{name}' here{did_you_mean(name, functions)}"
    if arguments != (wanted := len(functions[name].takes)):
        return f"{name} takes {wanted} argument{'' if wanted == 1 else 's'}, not {arguments}"
    return None


@dataclass(frozen=True, slots=True)
class Evaluator:
    variables: Mapping[str, Value]
    functions: Functions

    def value(self, tree: Tree) -> Value:
        match tree:
            case Literal(value):
                return value
            case Variable(name):
                return self.revealed(self._variable(name))
            case FunctionCall():
                return self.revealed(self._call(tree, self.value))
            case Unary(sign, (operand,)):
                return _unary(sign, self.value(operand))
            case Choice((test, yes, no)):
                return self.value(yes if to_boolean(self.value(test)) else no)
            case _:
                assert isinstance(tree, Chain)
                return self._chain(tree)

    def value_or_reference(self, tree: Tree) -> Value:
        """Like `value`, but a secret stays a `Reference` unless it is compared or computed with."""
        match tree:
            case Variable(name):
                return self._variable(name)
            case FunctionCall(name, (Literal(str(secret)),)) if name == SECRET:
                return called(name, [secret])
            case FunctionCall(name):
                can_wait = name in _ON_TEXT or name == "firstNotNull"
                return self._call(tree, self.value_or_reference if can_wait else self.value)
            case Choice((test, yes, no)):
                return self.value_or_reference(yes if to_boolean(self.value(test)) else no)
        return self.value(tree)

    def revealed(self, value: Value) -> Value:
        if not isinstance(value, Reference):
            return value
        alone = Evaluator({}, self.functions)
        return "".join(
            piece if isinstance(piece, str) else to_text(alone.value(piece.tree)) for piece in value.pieces
        )

    def _variable(self, name: str) -> Value:
        if name in self.variables:
            value = self.variables[name]
            return trim(value) if isinstance(value, str) else value
        if name in CONSTANTS:
            return CONSTANTS[name]
        raise UnsetVariableError(describe_unset(name, [*self.variables, *CONSTANTS]))

    def _call(self, call: FunctionCall, evaluate: Callable[[Tree], Value]) -> Value:
        if misuse := describe_misuse(call.name, len(call.operands), self.functions):
            raise ELError(misuse)
        function = self.functions[call.name]
        pairs = zip(function.takes, call.operands, strict=True)
        arguments: list[Any] = [_COERCIONS[kind](evaluate(operand)) for kind, operand in pairs]
        if call.name in _ON_TEXT and any(isinstance(each, Reference) for each in arguments):
            return joined(arguments) if call.name == "concat" else called(call.name, arguments)
        result = function.call(*arguments)
        if isinstance(result, str):
            check_size(len(result))
        return result

    def _chain(self, chain: Chain) -> Value:
        if chain.operators[0] in ("and", "or"):
            decide = all if chain.operators[0] == "and" else any
            return decide(to_boolean(self.value(operand)) for operand in chain.operands)
        left = self.value(chain.operands[0])
        for sign, operand in zip(chain.operators, chain.operands[1:], strict=True):
            if sign == "[]":
                left = None if left is None else _member(left, self.value(operand))
            elif sign in _COMPARISONS:
                left = _compare(sign, left, self.value(operand))
            else:
                left = _calculate(sign, left, self.value(operand))
        return left


def _unary(sign: str, value: Value) -> Value:
    if sign == "not":
        return not to_boolean(value)
    if sign == "empty":
        return value is None or (isinstance(value, str | Mapping) and not value)
    return -to_double(value) if looks_fractional(value) else wrap_long(-to_long(value))


def _member(owner: Value, key: Value) -> Value:
    if key is None:
        return None
    entries = to_map(owner)
    return entries.get(key) if isinstance(key, str) else None


def _calculate(sign: str, left: Value, right: Value) -> Value:
    if left is None and right is None:
        return 0
    if sign == "/":
        dividend, divisor = to_double(left), to_double(right)
        return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)
    if looks_fractional(left) or looks_fractional(right):
        x, y = to_double(left), to_double(right)
        if sign == "%":
            return math.fmod(x, y) if y and not math.isinf(x) else math.nan
        return float(_ARITHMETIC[sign](x, y))
    a, b = to_long(left), to_long(right)
    if sign != "%":
        return wrap_long(_ARITHMETIC[sign](a, b))
    if not b:
        raise ELError(f"{a} mod 0 has no value")
    return abs(a) % abs(b) * (-1 if a < 0 else 1)


def _compare(sign: str, left: Value, right: Value) -> bool:
    compare, equality = _COMPARISONS[sign], sign in ("==", "!=")
    if left is None or right is None:
        return compare(0, 0) if left is right else sign == "!="
    kinds = {type(left), type(right)}
    if float in kinds:
        return compare(to_double(left), to_double(right))
    if int in kinds:
        return compare(to_long(left), to_long(right))
    if bool in kinds and equality:
        return compare(to_boolean(left), to_boolean(right))
    if str in kinds:
        # Java orders text by UTF-16 code units.
        return compare(*(to_text(side).encode("utf-16-be", "surrogatepass") for side in (left, right)))
    if equality or kinds == {bool}:
        return compare(left, right)
    raise ELError(f"maps cannot be compared with {sign}")
