"""The app's code that a function can reach, as it is loaded in this worker.

Names are followed through globals, closures, defaults, classes and imports. So a global counts with its
value, and a function that nothing here names does not count. An installed package counts by its version.
"""

import dis
import importlib
import importlib.util
import sys
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import takewhile
from pathlib import Path
from types import CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from rayflow.actions.cache import app_files
from rayflow.actions.cache.contents import Contents, UncacheableError, digest
from rayflow.authoring.decorated import Decorated
from rayflow.authoring.needed_files import is_installed
from rayflow.authoring.nominal import Nominal

_ANY_GLOBAL = frozenset({"eval", "exec", "globals", "__import__"})
_ANY_MODULE = frozenset(
    {
        "import_module",
        "modules",
        "run_module",
        "run_path",
        "spec_from_file_location",
        "executable",
        "__subclasses__",
    }
)
"""Code that uses one of these can reach code which it does not name."""
_APP_FILES = frozenset(
    {
        *("__file__", "__path__", "__spec__", "co_filename", "getfile", "getsourcefile", "find_spec"),
        *("files", "resources", "importlib.resources", "importlib_resources", "pkgutil"),
    }
)
"""Code that uses one of these can find the folder that it was loaded from."""
_DERIVED = frozenset(
    {
        *("__firstlineno__", "__slotnames__", "_abc_impl", "__signature__", "__annotations_cache__"),
        *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__"),
        *("__pydantic_parent_namespace__", "__pydantic_setattr_handlers__", "__pydantic_decorators__"),
    }
)
"""A class's attributes that follow from its others, and differ from one process to the next."""
_UNSET = ("unset",)


class Reach:
    def __init__(self, start: Any, root: Path) -> None:
        """`root` is the run's snapshot."""
        self._start, self._contents = start, Contents(self._meet, str(root))
        self._met: dict[int, tuple[Any, bytes]] = {}
        self._namesakes: Counter[str] = Counter()
        self._pending: deque[Any] = deque()
        self._needs_all_sources = False
        self._modules: dict[str, Path] = {}
        self.names: set[str] = set()
        """Every global and attribute that the code names."""
        self.texts: list[str] = []
        """The texts and paths in the code and its globals."""
        self.keepers: list[CodeType] = []
        """The functions whose work can outlast a call, since they assign a global."""
        try:
            self.digest = digest(b"".join(self._tokens(root)))
            self.memoised = self._contents.memoised
        except UncacheableError:
            raise
        except Exception as error:
            raise UncacheableError(f"its code cannot be compared ({error!r:.200})") from None

    def _tokens(self, root: Path) -> list[bytes]:
        tokens = [self._contents.of(self._start)]
        while self._pending:
            tokens.append(self._contents.of(list(self._parts(self._pending.popleft()))))
        # With its "./", `Path("lake")` is not taken for a mere word.
        paths = (each if "/" in each else f"./{each}" for each in self._contents.paths)
        texts = {*self._contents.texts, *paths}
        self.texts = sorted(texts.union(app_files.found_by_script(self._modules.get("__main__"))))
        effects = [app_files.of_effects(path) for name, path in self._modules.items() if name != "__main__"]
        self.may_find_app_files = bool(self._contents.names_app or self.names & _APP_FILES or any(effects))
        if self._needs_all_sources or self.names & _ANY_MODULE or any(t.endswith(".py") for t in texts):
            tokens.append(app_files.of_sources(root))
            self.may_find_app_files = True
        return [*tokens, *map(digest, effects)]

    def _meet(self, thing: Any) -> bytes:
        """Its token is only its name. What it consists of is added later, so a long chain needs no stack."""
        if id(thing) not in self._met:
            name = _name_of(thing)
            self._namesakes[name] += 1
            self._met[id(thing)] = thing, digest(f"{name} {self._namesakes[name]}".encode())
            self._pending.append(thing)
        return self._met[id(thing)][1]

    def _parts(self, thing: Any) -> Iterator[Any]:
        if isinstance(thing, Nominal):
            self.names.add("nominal_time" if thing.days is None else "nominal_date")
            yield thing.days
        elif isinstance(thing, Decorated):
            yield thing.function, thing._options, *map(vars(thing).get, ("_setup", "_on_failure"))
        elif isinstance(thing, FunctionType):
            yield from self._of_function(thing)
        elif isinstance(thing, type):
            if thing.__module__.startswith("pydantic_settings."):
                self.names.add("environ")
            yield from _of_class(thing)
        elif not isinstance(thing, ModuleType):
            self.names.add("environ")
        elif _is_own(vars(thing)):
            self._enter(vars(thing))
            yield _public(vars(thing))

    def _of_function(self, function: FunctionType) -> Iterator[Any]:
        if _is_own(function.__globals__):
            self._enter(function.__globals__)
            yield function.__code__, function.__annotations__, function.__doc__
            yield from self._named_by(function.__code__, function.__globals__)
        elif _is_installed_by_name(function):
            self.names.add(function.__name__)
            return
        else:  # A package has made it, perhaps around a function of the app's.
            yield function.__code__.co_qualname.encode()
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            # Those of the step itself have become its arguments.
            yield None if function is self._start and isinstance(default, Nominal) else default
        yield list(function.__kwdefaults__ or ()), vars(function)
        for cell in function.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:  # Its variable is not assigned yet.
                yield _UNSET

    def _enter(self, names: dict[str, Any]) -> None:
        """A function that came by value has a copy of its globals, with the path on its submitter's host."""
        loaded = getattr(sys.modules.get(name := names.get("__name__", "")), "__dict__", {})
        if file := (names if name == "__main__" else loaded).get("__file__"):
            self._modules[name] = Path(file)

    def _named_by(self, code: CodeType, names: dict[str, Any]) -> Iterator[Any]:
        self.names.update(code.co_names)
        steps = [
            each for each in dis.get_instructions(code) if each.opname not in ("EXTENDED_ARG", "PUSH_NULL")
        ]
        for at, step in enumerate(steps):
            if step.opname == "STORE_GLOBAL":
                self.keepers.append(code)
            elif (
                step.opname == "LOAD_CONST"
                and type(step.argval) is str
                and steps[at - 1].argval in ("Path", "join")
            ):
                self._contents.paths.append(step.argval)
            elif step.opname == "IMPORT_NAME":
                yield _imported(step.argval, steps[at - 2].argval, steps[at - 1].argval, names)
            elif step.opname not in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                continue
            elif step.argval == "__file__":
                yield None  # It counts through the app's files.
            elif step.argval in names:
                rest = (steps[later] for later in range(at + 1, len(steps)))
                chain = takewhile(lambda each: each.opname in ("LOAD_ATTR", "LOAD_METHOD"), rest)
                yield reduce(_of_own_module, (each.argval for each in chain), names[step.argval])
            elif step.argval in _ANY_GLOBAL:
                self._needs_all_sources = True
                yield _public(names)
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                yield from self._named_by(inner, names)


def _name_of(thing: Any) -> str:
    if isinstance(thing, ModuleType):
        return thing.__name__
    return f"{getattr(thing, '__module__', '')}:{getattr(thing, '__qualname__', type(thing).__name__)}"


def _is_own(names: dict[str, Any]) -> bool:
    """Whether the module with these globals is the app's, or is other code that has no version."""
    if file := names.get("__file__") or next(iter(names.get("__path__", ())), None):
        return not is_installed(Path(file))
    name = str(names.get("__name__")).partition(".")[0]
    if name == "__main__" or name in sys.stdlib_module_names:
        return name == "__main__"
    package = getattr(sys.modules.get(name), "__dict__", names)
    return package is names or _is_own(package)


def _is_installed_by_name(thing: Any) -> bool:
    module = sys.modules.get(thing.__module__)
    found = reduce(lambda outer, name: getattr(outer, name, None), thing.__qualname__.split("."), module)
    return found is thing and not _is_own(vars(module))


def _public(names: dict[str, Any]) -> dict[str, Any]:
    """A module's globals, without those that say where it was loaded from."""
    own = ("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__")
    return {name: names[name] for name in sorted(names) if name not in (*own, "__warningregistry__")}


def _of_own_module(thing: Any, attribute: str) -> Any:
    """With `helpers.clean`, the rest of `helpers` is out of reach."""
    is_part = isinstance(thing, ModuleType) and not attribute.startswith("__") and _is_own(vars(thing))
    return vars(thing).get(attribute, thing) if is_part else thing


def _of_class(kind: type) -> Iterator[Any]:
    module = sys.modules.get(kind.__module__)
    if module and not _is_own(vars(module)) and (_is_installed_by_name(kind) or _is_built_in(kind)):
        return
    yield type(kind), kind.__bases__
    for name, value in sorted(vars(kind).items()):
        if name not in _DERIVED and not isinstance(value, GetSetDescriptorType | MemberDescriptorType):
            yield name.encode(), value
    if decorators := vars(kind).get("__pydantic_decorators__"):
        groups = (getattr(decorators, name) for name in decorators.__dataclass_fields__)
        yield [(name, each.info) for group in groups for name, each in group.items()]


def _is_built_in(kind: type) -> bool:
    """Written in C, so that it cannot hold anything of the app's."""
    return not any(isinstance(each, FunctionType) for each in vars(kind).values()) and "__new__" in vars(kind)


def _imported(name: str, level: int, wanted: tuple[str, ...] | None, names: dict[str, Any]) -> Any:
    """What an import inside a function would give of the app's. A package is not loaded for this."""
    try:
        name = importlib.util.resolve_name("." * level + name, names.get("__package__"))
        if not (top := importlib.util.find_spec(name.partition(".")[0])):
            return _UNSET
        places = top.submodule_search_locations or ()
        if not _is_own(
            {"__name__": top.name, "__file__": top.has_location and top.origin, "__path__": places}
        ):
            return None
        module = importlib.import_module(name)
        for each in wanted or ():
            with suppress(ModuleNotFoundError):
                hasattr(module, each) or importlib.import_module(f"{name}.{each}")
    except (Exception, SystemExit) as error:
        raise UncacheableError(f"it imports {name}, which cannot be loaded ({error!r:.200})") from None
    return [_of_own_module(module, each) for each in wanted] if wanted else [module, sys.modules[top.name]]
