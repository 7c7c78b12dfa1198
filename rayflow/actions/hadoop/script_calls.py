"""How a script's command asks its action for what only that can do, such as running a job on the cluster.

They talk through named pipes, since a scratch folder's path can be too long for a socket.
"""

import os
import pickle
import select
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

_CALLS, _REQUEST, _REPLY = "calls", "request", "reply"


@dataclass(frozen=True, slots=True)
class Request:
    kind: str
    words: list[str]
    folder: Path
    """The script's current one."""
    variables: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Reply:
    status: int = 0
    text: str = ""
    argv: tuple[str, ...] = ()
    """A program for the command to become, with `variables` added to its environment."""
    variables: Mapping[str, str] = field(default_factory=dict)
    refusal: str = ""


Answer = Callable[[Request, Path, Callable[[], bool]], Reply]
"""Is given a folder of its own, and a function that tells whether the command has gone."""


def ask(folder: Path, request: Request) -> Reply:
    call = Path(tempfile.mkdtemp(dir=folder))
    (call / _REQUEST).write_bytes(pickle.dumps(request))
    os.mkfifo(call / _REPLY)
    # Opened for both, a pipe waits for no other end.
    with os.fdopen(os.open(call / _REPLY, os.O_RDWR), "rb") as replies:
        (folder / _CALLS).write_text(f"{call.name}\n")
        reply: Reply = pickle.load(replies)
    return reply


@contextmanager
def answering(folder: Path, answer: Answer) -> Iterator[None]:
    """Answers each call on a thread of its own. The callers must have ended by the end of the block."""
    os.mkfifo(folder / _CALLS)
    calls = os.open(folder / _CALLS, os.O_RDWR)
    threads: list[threading.Thread] = []

    def listen() -> None:
        with os.fdopen(calls, closefd=False) as lines:
            while name := lines.readline().strip():
                threads.append(threading.Thread(target=_reply, args=(folder / name, answer), daemon=True))
                threads[-1].start()

    listener = threading.Thread(target=listen, name="rayflow-commands", daemon=True)
    listener.start()
    try:
        yield
    finally:
        os.write(calls, b"\n")
        listener.join()
        os.close(calls)
        for thread in threads:
            thread.join()


def _reply(call: Path, answer: Answer) -> None:
    # Opening or writing fails if the command has gone.
    with suppress(OSError), os.fdopen(os.open(call / _REPLY, os.O_WRONLY | os.O_NONBLOCK), "wb") as pipe:
        os.set_blocking(pipe.fileno(), True)
        watch = select.poll()
        watch.register(pipe, select.POLLERR | select.POLLHUP)
        try:
            reply = answer(pickle.loads((call / _REQUEST).read_bytes()), call, lambda: bool(watch.poll(0)))
        except Exception as error:  # The command would wait for ever.
            reply = Reply(refusal=f"{type(error).__name__}: {error}")
        pickle.dump(reply, pipe)
