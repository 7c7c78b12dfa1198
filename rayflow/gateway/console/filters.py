"""A page's filters. One that is wrong gets a message beside its field, and the page stays."""

from collections.abc import Iterator
from contextlib import contextmanager

from rayflow.model.errors import InputError


class Faults(dict[str, str]):
    """What is wrong with each field, by its name. `render` takes it as `faults`."""

    @contextmanager
    def of(self, field: str) -> Iterator[None]:
        """Records an `InputError` in the block as the fault of this field."""
        try:
            yield
        except InputError as error:
            self[field] = str(error)
