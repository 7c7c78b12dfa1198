"""A page's filters. One that is wrong gets a message beside its field, and the page stays."""

from collections.abc import Iterator
from contextlib import contextmanager

from rayflow.model.errors import InputError, NotFoundError

_MOST_DIGITS = 15


class Faults(dict[str, str]):
    """What is wrong with each field, by its name. `render` takes it as `faults`."""

    @contextmanager
    def of(self, field: str) -> Iterator[None]:
        """Records what the block refuses, or does not find, as the fault of this field."""
        try:
            yield
        except (InputError, NotFoundError) as error:
            self[field] = str(error)

    def number(self, field: str, text: str) -> int | None:
        """A whole number in the address, such as a page's offset. None if it is empty or at fault."""
        if text.isdecimal() and len(text) <= _MOST_DIGITS:
            return int(text)
        if text:
            self[field] = f"{field} takes a whole number of up to {_MOST_DIGITS} digits, not {text!r:.60}"
        return None
