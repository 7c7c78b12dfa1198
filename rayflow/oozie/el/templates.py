"""Renders text that has `${...}` in it, in one pass or two, and lists what such a text uses."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass

from rayflow.model.errors import InputError
from rayflow.oozie.el.basic import BASIC
from rayflow.oozie.el.evaluator import CONSTANTS, Evaluator, Functions
from rayflow.oozie.el.secrets import joined
from rayflow.oozie.el.syntax import (
    Chain,
    Choice,
    Expression,
    FunctionCall,
    Literal,
    Tree,
    Variable,
    operands,
    split,
)
from rayflow.oozie.el.values import ELError, Value, brief, check_size, to_text


@dataclass(frozen=True, slots=True)
class Uses:
    """What a template mentions, in order of appearance."""

    variables: tuple[str, ...]
    """The variables, without EL's constants."""
    certain: tuple[str, ...]
    """The variables that are always evaluated, whatever a condition gives."""
    calls: tuple[FunctionCall, ...]

    @property
    def functions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(call.name for call in self.calls))

    def first_arguments(self, *functions: str) -> list[str]:
        """Quoted first arguments of these functions, such as the node in `wf:actionData('a')`."""
        firsts = (call.operands[0] for call in self.calls if call.name in functions and call.operands)
        return [
            first.value for first in firsts if isinstance(first, Literal) and isinstance(first.value, str)
        ]


def render(template: str, variables: Mapping[str, Value], functions: Functions = BASIC) -> str:
    """The template with each expression replaced by its value, which is never evaluated again."""
    if "${" not in template:
        return template
    return "".join(_pieces(template, Evaluator(variables, functions).value))


def render_with_references(
    template: str, variables: Mapping[str, Value], functions: Functions = BASIC
) -> str:
    """Like `render`, but what has a secret in it is a `Reference`, for `reveal` to finish."""
    if "${" not in template:
        return template
    return joined(_pieces(template, Evaluator(variables, functions).value_or_reference))


def reveal(text: str, functions: Functions) -> str:
    """Evaluates a `Reference`, fetching its secrets. Any other text is returned as it is."""
    return to_text(Evaluator({}, functions).revealed(text))


def render_first_pass(
    template: str,
    variables: Mapping[str, Value],
    functions: Functions = BASIC,
    *,
    later: Container[str],
    literal: Container[str] = (),
) -> str:
    """A template for a second pass, as a coordinator makes when it is submitted.

    An expression that mentions a function or variable named in `later` stays as written. The values of the
    others become part of the new template, so `${"$"}{MONTH}` and a property that holds `${YEAR}` are
    evaluated by the second pass. What a property named in `literal` contributes never is.
    """
    if "${" not in template:
        return template
    evaluator = Evaluator(variables, functions)
    pieces: list[str] = []
    size = 0
    for part in split(template):
        if isinstance(part, str):
            piece = part.replace("${", "\\${")
        elif _must_wait(part, later, literal):
            # A backslash that a value ended with would escape this expression.
            if pieces and pieces[-1].endswith("\\"):
                pieces[-1] = pieces[-1][:-1] + "${'\\\\'}"
            piece = part.source
        else:
            piece = _text(part, evaluator.value)
        check_size(size := size + len(piece))
        if piece:
            pieces.append(piece)
    return "".join(pieces)


def _must_wait(expression: Expression, later: Container[str], literal: Container[str]) -> bool:
    used = _uses([expression])
    mentioned = (*used.variables, *used.functions)
    read = (*used.variables, *used.first_arguments(*used.functions))
    return any(name in later for name in mentioned) or any(name in literal for name in read)


def uses(template: str) -> Uses:
    """Raises `ELError` if the template cannot be read."""
    return _uses([part for part in split(template) if isinstance(part, Expression)])


def _uses(expressions: list[Expression]) -> Uses:
    variables: dict[str, bool] = {}
    calls = []
    pending = [(expression.tree, True) for expression in reversed(expressions)]
    while pending:
        tree, certain = pending.pop()
        if isinstance(tree, Variable) and tree.name not in CONSTANTS:
            variables[tree.name] = certain or variables.get(tree.name, False)
        elif isinstance(tree, FunctionCall):
            calls.append(tree)
        short_circuits = isinstance(tree, Chain) and tree.operators[0] in ("and", "or", "[]")
        is_lazy = short_circuits or isinstance(tree, Choice)
        below = [(each, certain and not (is_lazy and at > 0)) for at, each in enumerate(operands(tree))]
        pending += reversed(below)
    return Uses(tuple(variables), tuple(name for name, certain in variables.items() if certain), tuple(calls))


def _text(expression: Expression, evaluate: Callable[[Tree], Value]) -> str:
    try:
        return to_text(evaluate(expression.tree))
    except InputError as error:
        kind = type(error) if isinstance(error, ELError) else ELError
        raise kind(f"in {brief(expression.source)}: {error}") from None


def _pieces(template: str, evaluate: Callable[[Tree], Value]) -> Iterator[str]:
    size = 0
    for part in split(template):
        piece = part if isinstance(part, str) else _text(part, evaluate)
        check_size(size := size + len(piece))
        yield piece
