"""Reads stored pickles, which may name rayflow's classes and functions by where they used to be."""

import io
import pickle
from importlib import import_module
from types import ModuleType
from typing import Any

from rayflow.model.moved_names import current_name

_IMPORT_OF_MODULE = ("cloudpickle.cloudpickle", "subimport")


class Unpickler(pickle.Unpickler):
    """Follows the table of moved names. Whatever reads a stored pickle uses it, or a subclass."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("rayflow."):
            module, name = current_name(module, name)
        elif (module, name) == _IMPORT_OF_MODULE:
            return _import_module
        return super().find_class(module, name)


def _import_module(name: str) -> ModuleType:
    """A module of rayflow's that is gone comes back empty.

    With a function that uses `rf`, cloudpickle stores every loaded submodule whose name is also a name in
    the function: a variable `service` is enough for `rayflow.service`. The function never uses those.
    """
    if not name.startswith("rayflow."):
        return import_module(name)
    name, _ = current_name(name)
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):  # It is there, and lacks something that it imports.
            raise
        return ModuleType(name)


def loads(data: Any) -> Any:
    """For bytes or a buffer. Only a pickle with an old name pays for `Unpickler`, which is slow to build."""
    try:
        return pickle.loads(data)
    except (ImportError, AttributeError):
        pass  # Any other cause comes up again, with a traceback of its own.
    return Unpickler(io.BytesIO(data)).load()
