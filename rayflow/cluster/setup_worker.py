"""Starts a worker of the private Ray that has a runtime environment. Ray runs this as a script.

Ray's own script imports all of Ray to set a few variables, so such a worker takes half as long again to
start. The raylet knows the script by this file's name, and leaves it out for other workers.
"""

import json
import os
import sys

_CONTEXT = "--serialized-runtime-env-context="
_RAYS_OWN = "ray._private.workers.setup_worker"


def main(arguments: list[str]) -> None:
    context = json.loads(next(each for each in arguments if each.startswith(_CONTEXT)).removeprefix(_CONTEXT))
    variables = context.pop("env_vars", {})
    python = context.pop("py_executable", sys.executable)
    # Packages, a folder or a variable to expand: those are Ray's to set up.
    if python != sys.executable or any(context.values()) or any("$" in each for each in variables.values()):
        os.execv(sys.executable, [sys.executable, "-P", "-m", _RAYS_OWN, *arguments])
    own = [each for each in arguments if not each.startswith((_CONTEXT, "--language="))]
    os.execve(python, [python, *own], os.environ | variables)


if __name__ == "__main__":
    main(sys.argv[1:])
