"""Runs `rayflow` in a process forked from one that has imported it, which saves a second each time."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["rayflow.cli.main", "rayflow.client.local", "httpx", "tests.support.ray_mark"])


def run(arguments, *, env=None, cwd=None):
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        surroundings = dict(os.environ if env is None else env), cwd or Path.cwd(), out, err
        process = _FORKS.Process(target=_main, args=(arguments, *surroundings))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, out.read_text(), err.read_text())


def _main(arguments, env, cwd, out, err):
    from rayflow.cli.main import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for descriptor, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["rayflow", *arguments]
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing leaves them out.
