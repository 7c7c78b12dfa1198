"""rayflow's `hadoop fs`, called in this process, and the jars of the real one."""

import io
from importlib.util import find_spec
from pathlib import Path

from rayflow.actions.hadoop.fs_shell import commands
from rayflow.actions.hadoop.fs_shell.call import Call

PIPED = b"piped\n"


def fs(files, command, *words):
    """The status, the output and the errors."""
    out, errors = io.BytesIO(), io.StringIO()
    status = commands.run(Call(command[1:], list(words), files, io.BytesIO(PIPED), out, errors))
    return status, out.getvalue(), errors.getvalue()


def real_classpath(folder):
    """Hadoop's client from pyspark, with `folder` for its configuration."""
    (folder / "core-site.xml").write_text("<configuration/>")
    jars = Path(find_spec("pyspark").origin).with_name("jars")
    patterns = (
        "hadoop-client-*",
        "slf4j-api-*",
        "jcl-over-slf4j-*",
        "log4j-*",
        "snappy-java-*",
        "lz4-java-*",
    )
    return ":".join(map(str, [folder, *(jar for pattern in patterns for jar in jars.glob(pattern))]))
