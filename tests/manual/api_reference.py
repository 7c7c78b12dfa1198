"""Writes docs/api.md from the docstrings of the public names: `python -m tests.manual.api_reference`."""

import inspect
import re
import textwrap

import rayflow as rf
from rayflow.authoring.schedules import Timing
from tests.support.manual import ROOT

PAGE = ROOT / "docs/api.md"
INTRODUCTION = """# Python API

Every name that `import rayflow as rf` gives. This page is made from their docstrings,
so `help(rf.step)` shows the same. A duration is a number of seconds,
a `timedelta`, or a text such as `"1h30m"`.
"""


def render():
    named = {f"rf.{name}": getattr(rf, name) for name in rf.__all__} | {"Timing": Timing}
    entries = (_entry(name, named[name]) for name in sorted(named, key=str.lower))
    return "\n".join([INTRODUCTION, *entries])


def members(kind):
    found = {name: each for name, each in vars(kind).items() if not name.startswith("_")}
    return {name: each for name, each in found.items() if inspect.isfunction(each) or type(each) is property}


def _entry(name, thing):
    doc = inspect.getdoc(thing)
    is_called = inspect.isfunction(thing) or "Args:" in doc or hasattr(thing, "_fields")
    parts = [f"## {name}", *([f"`{name}{_signature(thing)}`"] if is_called else []), _markdown(doc)]
    for member, each in members(thing).items() if inspect.isclass(thing) else ():
        head = member if type(each) is property else member + _signature(each)
        parts.append(f"- `{head}`: " + textwrap.indent(_markdown(inspect.getdoc(each)), "  ").lstrip())
    return "\n\n".join(parts) + "\n"


def _signature(thing):
    """Without annotations, which name private modules."""
    parameters = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
    if inspect.isclass(thing) and Timing in thing.__bases__:
        return f"({parameters[0].name}, **timing)"
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def _markdown(doc):
    text, *sections = re.split(r"\n\n(Args|Attributes|Raises|Example):\n", doc)
    parts = [text]
    for title, body in zip(sections[::2], map(textwrap.dedent, sections[1::2]), strict=True):
        if title == "Example":
            parts.append(f"```pycon\n{body}\n```")
            continue
        rows = [line.split(": ", 1) for line in re.sub(r"\n +", " ", body).splitlines()]
        if title == "Raises":
            parts += (f"Raises `{error}`: {when}" for error, when in rows)
        else:
            table = (f"| `{names.replace(', ', '`, `')}` | {meaning} |" for names, meaning in rows)
            head = "Argument" if title == "Args" else "Attribute"
            parts.append("\n".join([f"| {head} | Meaning |", "|---|---|", *table]))
    return "\n\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render())
