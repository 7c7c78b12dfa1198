"""The process behind each command that rayflow gives a script. Its first argument is the command's name."""

import os
import runpy
import shutil
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from rayflow.actions import clients
from rayflow.actions.hadoop import script_calls, script_env
from rayflow.actions.hadoop.script_env import ScriptEnv, refuse
from rayflow.model.errors import InputError
from rayflow.oozie import script_commands

_VERSION = "Hadoop 3.5.0\nThis is rayflow, which answers as that release does."


def main() -> int:
    name, *words = sys.argv[1:]
    if name in script_commands.HIVE:
        runpy.run_module("rayflow.actions.hadoop.hive_command", run_name="__main__", alter_sys=True)
        return 0
    env = script_env.load()
    if name in script_commands.SPARK:
        return _ask(name, "spark", [name, *words])
    if real := _installed(env, name):
        _become([real, *words])
    setting = f"site.clients.{'hadoop' if name in script_commands.HADOOP else name} in rayflow.toml"
    remedy = f"install it on {socket.gethostname()}, or set {setting}"
    if name not in script_commands.HADOOP or name in env.site.clients:
        refuse(name, remedy)
    subcommand, *words = script_commands.after_launcher_options(words) or [""]
    command, kind = f"{name} {subcommand}".strip(), script_commands.supplied_as(name, subcommand)
    if "hadoop" in env.site.clients or clients.locate(env.site, "hadoop"):
        # That one knows the cluster, so nothing here may answer in its place.
        if (hadoop := clients.locate(env.site, "hadoop")) and kind in ("fs", "jar", "distcp"):
            _become([hadoop, kind, *words])
        refuse(command, remedy)
    match kind, words:
        case "fs", _:
            return _fs(env, command, words)
        case "version", _:
            print(_VERSION)
        case "getconf", ["-confKey", "fs.defaultFS" | "fs.default.name"]:
            print(env.files.resolve("/").removesuffix("/"))
        case "jar" | "streaming" | "distcp" | "classpath", _:
            return _ask(command, kind or "", words)
        case _:
            refuse(command, f"only Hadoop has it; {remedy}")
    return 0


def _installed(env: ScriptEnv, name: str) -> str | None:
    """The real program, which the site may name, or the script may have added to its PATH."""
    hadoop = clients.locate(env.site, "hadoop") if name in script_commands.HADOOP else None
    return clients.locate(env.site, name) or (hadoop and shutil.which(name, path=Path(hadoop).parent))


def _become(argv: list[str] | tuple[str, ...], variables: Mapping[str, str] | None = None) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and a program would inherit that.
    if clients.is_supplied(f"{os.environ.get('HADOOP_HOME')}/bin"):
        del os.environ["HADOOP_HOME"]  # A real client would look for its jars there.
    os.execve(argv[0], argv, {**os.environ, **(variables or {})})


def _ask(command: str, kind: str, words: list[str]) -> int:
    request = script_calls.Request(kind, words, Path.cwd(), dict(os.environ))
    reply = script_calls.ask(script_env.own_folder(), request)
    if reply.refusal:
        refuse(command, reply.refusal)
    if reply.argv:
        _become(reply.argv, reply.variables)
    if reply.text:
        print(reply.text, file=sys.stderr if reply.status else sys.stdout)
    return reply.status


def _fs(env: ScriptEnv, command: str, words: list[str]) -> int:
    from rayflow.actions.fs_settings import umask_of
    from rayflow.actions.hadoop.fs_shell import commands
    from rayflow.actions.hadoop.fs_shell.call import Call, UnsupportedError
    from rayflow.files.errors import FilesError, UnreachableError

    # `Files` looks for a Hadoop when a path has no mount, and must not find this one.
    os.environ["PATH"] = os.pathsep.join(each for each in os.get_exec_path() if not clients.is_supplied(each))
    os.environ.pop("HADOOP_HOME", None)
    properties: dict[str, str] = {}
    try:
        if words and words[0].lstrip("-").startswith(
            ("D", "conf", "fs", "jt", "files", "libjars", "archives")
        ):
            from rayflow.actions.hadoop.generic_options import split_generic

            properties, words = split_generic(words, Path())
        if not words or not words[0].startswith("-"):
            raise InputError(f"expected a command such as -ls, not {words[0] if words else 'nothing'}")
        if (umask := umask_of(properties)) is not None:
            os.umask(umask)
    except (InputError, FilesError) as error:
        print(f"{command}: {error}", file=sys.stderr)
        return 255
    files = env.files.with_default(properties.get("fs.defaultFS") or properties.get("fs.default.name"))
    out = sys.stdout.buffer
    call = Call(words[0][1:], words[1:], files, sys.stdin.buffer, out, sys.stderr, env.app, properties)
    try:
        return commands.run(call)
    except (UnsupportedError, UnreachableError) as error:
        refuse(f"{command} {words[0]}", str(error))
    finally:
        with suppress(BrokenPipeError):
            out.close()
