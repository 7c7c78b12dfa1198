"""Which function runs each command of `hadoop fs`."""

from collections.abc import Callable

from rayflow.actions.hadoop.fs_shell import changing, copying, listing, reading
from rayflow.actions.hadoop.fs_shell.call import Call, UnsupportedError, UsageError
from rayflow.oozie.script_commands import ONLY_HADOOP_FS

_COMMANDS: dict[str, Callable[[Call], None]] = {
    "appendToFile": copying.append_to_file,
    "cat": reading.cat,
    "chgrp": changing.chown,
    "chmod": changing.chmod,
    "chown": changing.chown,
    "copyFromLocal": copying.put,
    "copyToLocal": copying.get,
    "count": listing.count,
    "cp": copying.cp,
    "du": listing.du,
    "expunge": lambda call: None,  # There is no trash to empty.
    "find": listing.find,
    "get": copying.get,
    "getmerge": copying.getmerge,
    "head": reading.head,
    "ls": listing.ls,
    "mkdir": changing.mkdir,
    "moveFromLocal": copying.move_from_local,
    "mv": copying.mv,
    "put": copying.put,
    "rm": changing.rm,
    "rmdir": changing.rmdir,
    "setrep": changing.setrep,
    "stat": listing.stat,
    "tail": reading.tail,
    "test": listing.test,
    "text": reading.text,
    "touch": changing.touch,
    "touchz": changing.touchz,
}
_OLD_NAMES = {"dus": ("du", "-s"), "lsr": ("ls", "-R"), "rmr": ("rm", "-r")}
_ONLY_HADOOP_FLAGS = {"ls": ("-e",), "count": ("-e", "-s", "-t")}


def run(call: Call) -> int:
    """Returns the exit status. Raises `UnsupportedError`, or `UnreachableError` for a path with no mount."""
    name, *added = _OLD_NAMES.get(call.name, (call.name,))
    if added:
        print(f"{call.name}: DEPRECATED: Please use '-{name} {added[0]}' instead.", file=call.stderr)
        call.arguments[:0] = added
    if name in ONLY_HADOOP_FS:
        raise UnsupportedError("only Hadoop has it")
    if flag := next((each for each in _ONLY_HADOOP_FLAGS.get(name, ()) if each in call.arguments), None):
        raise UnsupportedError(f"only Hadoop has its flag {flag}")
    try:
        if name not in _COMMANDS:
            raise UsageError(f"Unknown command. These are known: -{', -'.join(_COMMANDS)}")
        with call.carrying_on():
            _COMMANDS[name](call)
    except UsageError as error:
        print(f"-{call.name}: {error}", file=call.stderr)
        return 255
    return call.status
