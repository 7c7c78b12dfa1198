"""The secrets that the attempt under way in this process knows of."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from rayflow.authoring import run_reads
from rayflow.model.errors import InputError
from rayflow.model.named_secret import NamedSecret, check_name
from rayflow.model.secret_masking import Masker


class AttemptSecrets:
    def __init__(
        self,
        known: Collection[str],
        look_up: Callable[[str], NamedSecret],
        share: Callable[[frozenset[str]], None],
        start_masking: Callable[[], None] = lambda: None,
    ) -> None:
        """`share` tells the rest of the run of new ones. `start_masking` is called before each is learnt."""
        self.of_run = frozenset(known)
        self.masker = Masker(known=known)
        self.fetched: dict[str, str] = {}
        """The named secrets that this attempt has asked for."""
        self._look_up, self._share, self._start_masking = look_up, share, start_masking
        self._process, self._turn = os.getpid(), threading.RLock()

    def fetch(self, name: str) -> str:
        """A named secret's value, which stays the same for the rest of the attempt."""
        if check_name(name) not in self.fetched:
            if os.getpid() != self._process:
                raise InputError(
                    f"fetch the secret '{name}' in the step itself, and pass it to its processes"
                )
            self.learn([value := self._look_up(name).value()])
            run_reads.secrets[name] = self.fetched.setdefault(name, value)
        return self.fetched[name]

    def learn(self, found: Collection[str]) -> None:
        """From now on they are masked in the whole run, and what it stores is encrypted."""
        with self._turn:
            if new := frozenset(found) - self.of_run:
                self.hide(new)
                self._share(new)
                self.of_run |= new

    def hide(self, found: Collection[str]) -> None:
        """Masks them in what this attempt writes, and does no more."""
        with self._turn:
            self.masker = Masker(known=self.masker.secrets.union(found))
            self._start_masking()


_current: list[AttemptSecrets] = []
"""No context variable, so that the threads which a step starts have it too."""


@contextmanager
def in_use(secrets: AttemptSecrets) -> Iterator[None]:
    _current.append(secrets)
    try:
        yield
    finally:
        _current.remove(secrets)


def current() -> AttemptSecrets | None:
    return _current[-1] if _current else None


def must_encrypt() -> bool:
    return bool(_current and _current[-1].of_run)


def masked(text: str) -> str:
    """For text that is about to be cut, or written where people read it."""
    return _current[-1].masker.text(text) if _current and _current[-1].masker.knows_secrets else text
