"""How a mapped function is called: which parameters get the item, the fixed arguments and the setup."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rayflow.authoring.arguments import as_declared
from rayflow.authoring.fixed_arguments import FixedArguments
from rayflow.authoring.setups import Setup, Setups
from rayflow.model.errors import InputError

Slot = str | None | tuple[str | None, ...]
"""The parameter for the item, or None if it goes by position. A `map(a, b)` has one for each list."""


def slot_for(name: str, signature: inspect.Signature, count: int, fixed: Mapping[str, Any]) -> Slot:
    """The items go to the first parameters that `fixed` does not name."""
    slots: list[str | None] = []
    for at, each in enumerate(signature.parameters.values()):
        is_positional = at == len(slots) and not any(slots) and each.kind is not each.KEYWORD_ONLY
        if each.name not in fixed and each.kind is not each.VAR_KEYWORD:
            slots += [None if is_positional else each.name] * (
                count if each.kind is each.VAR_POSITIONAL else 1
            )
    if len(slots) < count:
        what = "the item" if count == 1 else f"each of its {count} lists"
        raise InputError(f"{name}.map leaves no parameter of {name} for {what}")
    return slots[0] if count == 1 else tuple(slots[:count])


def placed(slot: Slot, item: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """An item as positional and keyword arguments."""
    pairs = list(zip(slot, item, strict=True)) if isinstance(slot, tuple) else [(slot, item)]
    return tuple(each for name, each in pairs if not name), {name: each for name, each in pairs if name}


def parameters_at(signature: inspect.Signature, slot: Slot) -> list[inspect.Parameter]:
    declared, slots = list(signature.parameters.values()), slot if isinstance(slot, tuple) else (slot,)
    by_position = [each for each in declared if each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD)]
    return [
        signature.parameters[name] if name else by_position[min(at, len(by_position) - 1)]
        for at, name in enumerate(slots)
    ]


class MappedCall:
    """A step with all its arguments but the item."""

    def __init__(
        self, name: str, function: Callable[..., Any], slot: Slot, given: Mapping[str, Any], setups: Setups
    ) -> None:
        made = setups.filled({name: each for name, each in given.items() if type(each) is Setup})
        others = {name: each for name, each in given.items() if name not in made}
        self.fixed = FixedArguments(name, as_declared(function, (), others)[1])
        self._function, self._slot = partial(function, **made) if made else function, slot

    def __call__(self, item: Any) -> Any:
        if self._slot is None:
            return self._function(item, **self.fixed.for_item())
        args, kwargs = placed(self._slot, item)
        return self._function(*args, **self.fixed.for_item(), **kwargs)
