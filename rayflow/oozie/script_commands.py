"""Which of Hadoop's commands rayflow can give a script. Running and `validate` both go by this."""

HADOOP = ("hadoop", "hdfs", "mapred", "yarn")
HIVE = ("hive", "beeline")
SPARK = {
    "spark-submit": "spark-submit",
    "spark2-submit": "spark-submit",
    "spark3-submit": "spark-submit",
    "spark-shell": "spark-shell",
    "spark2-shell": "spark-shell",
    "spark-sql": "spark-sql",
}
"""Each name, a vendor's among them, with Spark's own for that program."""
SPARK_SWITCHES = (
    *("--help", "-h", "--verbose", "-v", "--version", "--supervise", "--load-spark-defaults"),
    *("-S", "--silent", "-H"),
)
"""Spark's options that take no value."""
OWN_CLIENT_ONLY = ("flume-ng", "hbase", "hcat", "impala-shell", "mahout", "oozie", "pig", "sqoop")
ALL = (*HADOOP, *HIVE, *SPARK, *OWN_CLIENT_ONLY)

ONLY_HADOOP_FS = frozenset(
    [
        "checksum",
        "concat",
        "createSnapshot",
        "deleteSnapshot",
        "df",
        "getfacl",
        "getfattr",
        "renameSnapshot",
        "setfacl",
        "setfattr",
        "truncate",
    ]
)
_SUPPLIED = {
    "hadoop": {name: name for name in ("fs", "jar", "distcp", "classpath", "version")} | {"dfs": "fs"},
    "hdfs": {"dfs": "fs", "getconf": "getconf", "classpath": "classpath", "version": "version"},
    "mapred": {name: name for name in ("streaming", "distcp", "classpath", "version")},
    "yarn": {name: name for name in ("jar", "classpath", "version")},
}


def supplied_as(program: str, subcommand: str) -> str | None:
    """What a subcommand is, whichever program names it. None if only Hadoop has it."""
    return _SUPPLIED[program].get(subcommand)


def after_launcher_options(words: list[str]) -> list[str]:
    """Drops what may come before the subcommand, such as `--config FOLDER`."""
    while words[:1] in (["--config"], ["--loglevel"], ["--debug"]):
        words = words[1 if words[0] == "--debug" else 2 :]
    return words


def is_streaming_jar(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith("hadoop") and "streaming" in name
