"""`hive` and `beeline` for an action's script. The first argument says which."""

import os
import sys
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.hadoop import script_env
from rayflow.actions.hadoop.hive_on_spark import is_chosen
from rayflow.hive.connection import HiveError
from rayflow.hive.invocation import parse
from rayflow.hive.session import StatementError
from rayflow.hive.terminal import run_in_terminal
from rayflow.model.errors import RayflowError


def main(program: str, words: list[str]) -> int:
    env = script_env.load()
    url = words[words.index("-u") + 1] if "-u" in words[:-1] else ""
    if not is_chosen(env.site, program, url):
        if not (own := clients.locate(env.site, program)):
            script_env.refuse(program, "install it, or rayflow's extra `spark` and a JDK")
        os.execv(own, [own, *words])
    try:
        try:
            call = parse(program, words, Path.cwd())
        except HiveError as error:
            script_env.refuse(program, str(error))
        if not call.is_given_a_script:
            call.scripts.append(("stdin", sys.stdin.read()))
        run_in_terminal(call, env.site, env.files, env.app.fetch)
    except (StatementError, OSError) as error:
        if isinstance(error, StatementError) and error.is_sparks_lack:
            script_env.refuse(program, str(error))
        print(f"FAILED: {error}", file=sys.stderr)
        # An exit status holds only the last byte of Hive's number.
        return int(error.number) % 256 if program == "hive" and isinstance(error, StatementError) else 2
    except RayflowError as error:  # No statement is at fault, so the script must not carry on unnoticed.
        script_env.refuse(program, str(error))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
