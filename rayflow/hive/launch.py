"""Starts the engine: one JVM for a home folder, which outlives whoever started it. Its code is in `jvm/`."""

import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rayflow.model.errors import RayflowError
from rayflow.model.run import SHARED_VARIABLE
from rayflow.model.site import Hive, Site

SOCKET, LOG = "engine.sock", "engine.log"

_SOURCES = sorted(Path(__file__).with_name("jvm").glob("*.java"))
_DEBIAN_DRIVER = Path("/usr/share/java/postgresql.jar")
_OPENED = (
    "java.lang java.lang.invoke java.lang.reflect java.io java.net java.nio java.util java.util.concurrent "
    "java.util.concurrent.atomic jdk.internal.ref sun.nio.ch sun.nio.cs sun.security.action sun.util.calendar"
)
_PRIVATE = {
    "spark.app.name": "rayflow-hive",
    "spark.ui.enabled": "false",
    # Spark listens on two ports even with no cluster. This gives them a secret that only the JVM has.
    "spark.authenticate": "true",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.scheduler.mode": "FAIR",
}
_AS_HIVE = {
    "spark.sql.catalogImplementation": "hive",
    "spark.sql.extensions": "rayflow.hive.HiveComparisons",
    "spark.sql.sources.commitProtocolClass": "rayflow.hive.HiveFiles",
    "spark.sql.variable.substitute": "false",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.storeAssignmentPolicy": "legacy",
    "spark.sql.mapKeyDedupPolicy": "last_win",
    "spark.sql.legacy.timeParserPolicy": "legacy",
    "spark.sql.legacy.createHiveTableByDefault": "true",
    "spark.sql.legacy.keepPartitionSpecAsStringLiteral": "true",
    # Hive's own readers and writers, which can also overwrite a table that the query reads.
    "spark.sql.hive.convertMetastoreParquet": "false",
    "spark.sql.hive.convertMetastoreOrc": "false",
    "spark.sql.hive.convertMetastoreInsertDir": "false",
    "spark.sql.hive.metastorePartitionPruningFallbackOnException": "true",
    "spark.sql.shuffle.partitions": "64",
    "spark.sql.adaptive.coalescePartitions.parallelismFirst": "false",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "64m",
    "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
    "spark.hadoop.hive.exec.max.dynamic.partitions": "100000",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
    "spark.hadoop.fs.file.impl": "rayflow.hive.MountedFileSystem$Local",
}


def _spark_jars() -> Path | None:
    pyspark = find_spec("pyspark")
    return Path(pyspark.origin).with_name("jars") if pyspark and pyspark.origin else None


def has_spark() -> bool:
    return _spark_jars() is not None


def version(site: Site) -> str:
    """Changes with all that a running engine cannot take up."""
    hive = site.hive
    fixed = (hive.metastore, hive.jars, sorted(hive.spark.items()), hive.idle, os.environ.get("TZ"))
    return _digest(_classes_name(), repr((_AS_HIVE, fixed)))


@cache
def _classes_name() -> str:
    jars = _spark_jars()
    built_for = map(str, jars.glob("spark-core*")) if jars else ()
    return f"classes-{_digest(*built_for, *(source.read_text() for source in _SOURCES))}"


def _digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(), digest_size=8).hexdigest()


def start(site: Site, folder: Path, lock: int) -> None:
    """The engine inherits the locked file, and so holds the lock for exactly as long as it lives."""
    if not (jars := _spark_jars()):
        raise RayflowError(
            f"Hive scripts need Spark, which {socket.gethostname()} lacks; install rayflow's extra `spark`"
        )
    scratch = folder / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    (folder / SOCKET).unlink(missing_ok=True)
    conf = _spark_settings(site.hive, scratch)
    classpath = [str(_compiled(site, folder, jars)), f"{jars}/*", *_other_jars(site.hive)]
    command = [
        _jdk_program(site, "java"),
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED.split()),
        *([f"-Xmx{memory}"] if (memory := conf.get("spark.driver.memory")) else []),
        *("-XX:+ExitOnOutOfMemoryError", "-Dfile.encoding=UTF-8", f"-Djava.io.tmpdir={scratch}"),
        f"-Dderby.stream.error.file={os.devnull}",
        *("-cp", os.pathsep.join(classpath), "rayflow.hive.Engine"),
    ]
    # Nothing of the action that happens to come first may reach the others, least of all its mark.
    env = {name: os.environ[name] for name in ("HOME", "TZ") if name in os.environ}
    env |= {"PATH": os.defpath, "LC_ALL": "C.UTF-8", "SPARK_LOCAL_IP": "127.0.0.1", SHARED_VARIABLE: "1"}
    settings = {"version": version(site), "idle": site.hive.idle, "spark": conf}
    with (folder / LOG).open("wb") as log:
        # The shell leaves at once, because Ray kills the children of a worker that exits.
        subprocess.run(
            ["/bin/bash", "-c", '"$@" <&0 &', "engine", *command],
            input=json.dumps(settings).encode(),
            cwd=folder,
            env=env,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
            check=True,
        )


def _spark_settings(hive: Hive, scratch: Path) -> dict[str, str]:
    for_hadoop = {
        **_metastore_settings(hive.metastore),
        "hive.exec.scratchdir": f"file://{scratch}/hive",
        "hive.exec.local.scratchdir": f"{scratch}/local",
        "hadoop.tmp.dir": f"{scratch}/hadoop",
    }
    return {
        # More threads than a small host has cores, so that one long query does not hold up the rest.
        "spark.master": f"local[{max(os.cpu_count() or 1, 4)}]",
        **_PRIVATE,
        **_AS_HIVE,
        **{f"spark.hadoop.{name}": value for name, value in for_hadoop.items()},
        **hive.spark,
    }


def _metastore_settings(url: str | None) -> dict[str, str]:
    option = "javax.jdo.option.Connection"
    if not url:
        return {f"{option}URL": "jdbc:derby:;databaseName=metastore;create=true"}
    if url.startswith("thrift://"):
        return {"hive.metastore.uris": url}
    parts = urlsplit(url)
    address = parts._replace(scheme="postgresql", netloc=parts.netloc.rpartition("@")[2])
    return {
        f"{option}URL": f"jdbc:{address.geturl()}",
        f"{option}DriverName": "org.postgresql.Driver",
        f"{option}UserName": unquote(parts.username or "hive"),
        f"{option}Password": unquote(parts.password or ""),
        "hive.metastore.schema.verification": "false",
        # Making the constraints too would wait for ever on the connection that made the tables.
        "datanucleus.schema.autoCreateTables": "true",
        "datanucleus.schema.autoCreateConstraints": "false",
    }


def _other_jars(hive: Hive) -> list[str]:
    jars = [Path(jar).expanduser().absolute() for jar in hive.jars]
    if (hive.metastore or "").startswith("postgres") and not any("postgres" in jar.name for jar in jars):
        jars.append(_DEBIAN_DRIVER)
    for jar in jars:
        if not jar.is_file():
            remedy = "install PostgreSQL's JDBC driver, or name it in" if jar == _DEBIAN_DRIVER else "correct"
            raise RayflowError(f"there is no {jar} on {socket.gethostname()}; {remedy} site.hive.jars")
    return list(map(str, jars))


def _compiled(site: Site, folder: Path, jars: Path) -> Path:
    classes = folder / _classes_name()
    if not classes.is_dir():
        for older in folder.glob("classes-*"):
            shutil.rmtree(older)
        built = tempfile.mkdtemp(prefix="classes-", dir=folder)
        command = [_jdk_program(site, "javac"), "-proc:none", "-d", built, "-cp", f"{jars}/*"]
        done = subprocess.run([*command, *_SOURCES], capture_output=True, text=True, check=False)
        if done.returncode:
            cause = re.search(r"error: .*|$", done.stderr)
            raise RayflowError(
                f"Hive scripts need a JDK 17 or 21, and rayflow's extra `spark`: {cause and cause[0]}"
            )
        Path(built).rename(classes)
    return classes


def _jdk_program(site: Site, name: str) -> str:
    home = os.environ.get("JAVA_HOME")
    path = os.pathsep.join([*([f"{home}/bin"] if home else []), *os.get_exec_path()])
    if found := shutil.which(Path(site.clients.get(name, name)).expanduser(), path=path):
        return str(Path(found).absolute())
    raise RayflowError(
        f"Hive scripts need a JDK, and {socket.gethostname()} has no {name}; "
        f"install one, or set site.clients.{name} in rayflow.toml"
    )
