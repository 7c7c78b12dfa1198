"""The files and folders that a module finds from its own `__file__`, as far as its source shows."""

import ast
import os
from collections.abc import Callable, Iterator
from pathlib import Path

_SAME_PLACE = {"Path", "PurePath", "str", "fspath", "abspath", "realpath", "normpath", "resolve", "absolute"}


def named_by(source: bytes, path: Path, is_imported: Callable[[str], bool]) -> set[Path]:
    """Such as `Path(__file__).parent / "sql"`. For a name that is worked out, it gives the folder.

    `is_imported` says whether another module takes a variable of this one, and so may use all that is there.
    """
    if b"__file__" not in source:
        return set()
    tree, finder = _parsed(source), _Finder(path)
    # Twice, since a function may use a variable that is assigned below it.
    used = {Path(os.path.normpath(each)) for _ in range(2) for each in finder.uses_in(tree)}
    variables = ((name, place) for name, place in finder.names.items() if name != "__file__")
    return used | {place for name, place in variables if name not in finder.read or is_imported(name)}


def takes(source: bytes, variable: str) -> bool:
    """Whether it has `from module import variable` or `module.variable`, or uses it after `import *`."""
    nodes = list(ast.walk(_parsed(source))) if variable.encode() in source else []
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return "*" in imported or variable in imported | attributes


def _parsed(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # Importing it will say so, with the line.
        return ast.Module([], [])


class _Finder:
    def __init__(self, path: Path) -> None:
        self.names = {"__file__": path}
        self.read: set[str] = set()

    def uses_in(self, node: ast.AST) -> Iterator[Path]:
        match node:
            case ast.If(test=test) if ast.unparse(test) == "__name__ == '__main__'":
                return
            case ast.Call(func=called) if ast.unparse(called).startswith("sys.path."):
                list(self.uses_in(ast.Tuple(node.args)))
                return
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if place := self._place(value):
                    self.names[name] = Path(os.path.normpath(place))
                    return
            case ast.expr() if place := self._place(node):
                yield place
                return
        for child in ast.iter_child_nodes(node):
            yield from self.uses_in(child)

    def _place(self, node: ast.expr) -> Path | None:
        match node:
            case ast.Name(name) if name in self.names:
                self.read.add(name)
                return self.names[name]
            case ast.Attribute(value, "parent"):
                return (place := self._place(value)) and place.parent
            case ast.Subscript(ast.Attribute(value, "parents"), ast.Constant(int(up))):
                return (place := self._place(value)) and place.parents[min(up, len(place.parents) - 1)]
            case ast.BinOp(left, ast.Div(), right):
                return _joined(self._place(left), [right])
            case ast.Call(ast.Name(called) | ast.Attribute(_, called) as function, arguments):
                owner = self._place(function.value) if isinstance(function, ast.Attribute) else None
                if owner or not arguments:
                    return _called(called, owner, arguments)
                return _called(called, self._place(arguments[0]), arguments[1:])
        return None


def _called(function: str, place: Path | None, arguments: list[ast.expr]) -> Path | None:
    if place and function in ("dirname", "with_name", "with_suffix"):
        return _joined(place.parent, arguments if function == "with_name" else [])
    return _joined(place, arguments) if function in (*_SAME_PLACE, "join", "joinpath") else None


def _joined(place: Path | None, parts: list[ast.expr]) -> Path | None:
    """Nothing can be added to a path of which a part is not known, so that comes back as None."""
    texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    is_known = len(texts) == len(parts) and not any(set("*?[") & set(text) for text in texts)
    return place.joinpath(*texts) if place and is_known else None
