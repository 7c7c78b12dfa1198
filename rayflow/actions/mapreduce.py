"""The `map-reduce` action on Hadoop itself: Java classes, pipes, and streaming through Hadoop's jar."""

import os
from dataclasses import replace
from pathlib import Path

import javaproperties

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.java import hadoop_classpath, java_command, without_secrets
from rayflow.actions.hadoop.launch import Launch
from rayflow.actions.launcher_config import write_configuration
from rayflow.actions.programs import run_program
from rayflow.actions.staging import private_folder, stage_file
from rayflow.model.element import Element
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded
from rayflow.oozie.streaming import needs_hadoop_for

_SOURCES = Path(__file__).parent / "hadoop/jvm"
_PIPES = {
    "map": ("mapred.mapper.class", "hadoop.pipes.java.mapper"),
    "reduce": ("mapred.reducer.class", "hadoop.pipes.java.reducer"),
    "inputformat": ("mapred.input.format.class", "hadoop.pipes.java.recordreader"),
    "writer": ("mapred.output.format.class", "hadoop.pipes.java.recordwriter"),
    "partitioner": ("mapred.partitioner.class", None),
}


def run(ctx: ActionContext) -> Outcome:
    if ctx.body.find("streaming") is None:
        return _run_on_hadoop(ctx)
    if (obstacle := needs_hadoop_for(ctx.body)) is None:
        from rayflow.actions.streaming import job_driver  # It loads Arrow and NumPy.

        return job_driver.run(ctx)
    if "hadoop-streaming" not in ctx.site.clients and not clients.locate(ctx.site, "hadoop"):
        remedy = "install hadoop, or set site.clients.hadoop-streaming in rayflow.toml to its streaming jar"
        raise ActionError("JA018", f"only Hadoop can run a streaming job with {obstacle}; {remedy}")
    ctx.say(f"handing the job to Hadoop, because of {obstacle}")
    return _run_on_hadoop(ctx)


def _run_on_hadoop(ctx: ActionContext) -> Outcome:
    """Compiles and runs a small Java program that submits the job, since no Hadoop command does that."""
    java, javac = (clients.require(ctx.site, program) for program in ("java", "javac"))
    if not (libraries := hadoop_classpath(ctx)):
        raise clients.missing(ctx.site, "hadoop")
    if ctx.body.find("streaming"):
        libraries.append(_streaming_jar(ctx))
    launch = Launch(ctx)
    folder = private_folder(ctx)
    classes, report = folder / "classes", folder / "job.properties"
    classes.mkdir()
    job = write_configuration(folder / "job.xml", job_configuration(launch))

    sources = map(str, sorted(_SOURCES.glob("*.java")))
    compiled = run_program(
        ctx, [javac, "-nowarn", "-proc:none", "-cp", os.pathsep.join(libraries), "-d", str(classes), *sources]
    )
    if compiled.status:
        raise compiled.failure("JA018")
    command = java_command(launch, java, [*libraries, str(classes)])
    # Where nothing configures it, log4j 2 drops warnings, and a local task's exception is one.
    command.insert(1, "-Dlog4j2.level=WARN")
    finished = launch.run(without_secrets(launch, command, ["RayflowJob", str(job), str(report)]))
    if finished.status:
        raise launch.failure(finished, "JA018")

    facts = javaproperties.loads(report.read_bytes())
    job_id = facts.pop("id")
    counters: dict[str, dict[str, int]] = {}
    for key, count in facts.items():
        group, _, name = key.partition("\t")
        counters.setdefault(group, {})[name] = int(count)
    return Succeeded({"hadoopJobs": job_id}, external_id=job_id, counters=counters)


def job_configuration(launch: Launch) -> dict[str, str]:
    ctx, body = launch.ctx, launch.ctx.body
    defaults = {"mapreduce.client.genericoptionsparser.used": "true"}
    if streaming := body.find("streaming"):
        defaults |= _streaming(streaming, launch.configuration)
    elif pipes := body.find("pipes"):
        defaults |= _pipes(launch, pipes)
    elif uber_jar := body.properties().get("oozie.mapreduce.uber.jar"):
        jar = stage_file(ctx, uber_jar, private_folder(ctx) / "uber.jar", tag="oozie.mapreduce.uber.jar")
        defaults["mapreduce.job.jar"] = f"file://{jar}"
        launch.staged = replace(launch.staged, files=(*launch.staged.files, jar))
    if config_class := body.value("config-class"):
        defaults["oozie.action.config.class"] = config_class
    # These three are what -files, -libjars and -archives set: Hadoop ships them to the tasks.
    shipped = {
        "tmpfiles": launch.file_uris,
        "tmpjars": [jar.as_uri() for jar in launch.staged.jars],
        "tmparchives": launch.archive_uris,
    }
    job = defaults | launch.configuration | {name: ",".join(uris) for name, uris in shipped.items() if uris}
    if "stream.addenvironment" in defaults:
        job["stream.addenvironment"] = defaults["stream.addenvironment"]
    return job


def _streaming(streaming: Element, configuration: dict[str, str]) -> dict[str, str]:
    properties = {
        "mapred.mapper.class": "org.apache.hadoop.streaming.PipeMapper",
        "mapred.reducer.class": "org.apache.hadoop.streaming.PipeReducer",
        "mapred.map.runner.class": "org.apache.hadoop.streaming.PipeMapRunner",
        "mapred.input.format.class": "org.apache.hadoop.mapred.TextInputFormat",
        "mapred.output.format.class": "org.apache.hadoop.mapred.TextOutputFormat",
        "mapred.output.key.class": "org.apache.hadoop.io.Text",
        "mapred.output.value.class": "org.apache.hadoop.io.Text",
        "stream.map.streamprocessor": streaming.value("mapper"),
        "stream.reduce.streamprocessor": streaming.value("reducer"),
        "stream.recordreader.class": streaming.value("record-reader"),
        "stream.addenvironment": " ".join(
            [configuration.get("stream.addenvironment", ""), *streaming.values("env")]
        ).strip(),
    }
    for mapping in streaming.values("record-reader-mapping"):
        name, _, value = mapping.partition("=")
        properties[f"stream.recordreader.{name}"] = value
    return {name: value for name, value in properties.items() if value}


def _pipes(launch: Launch, pipes: Element) -> dict[str, str]:
    program = launch.ctx.app.uri(pipes.value("program"))
    properties = {"oozie.pipes.program": program, "hadoop.pipes.executable": launch.translate([program])[0]}
    for tag, (name, in_java) in _PIPES.items():
        if value := pipes.value(tag):
            properties |= {name: value} | ({in_java: "true"} if in_java else {})
    return properties


def _streaming_jar(ctx: ActionContext) -> str:
    if configured := ctx.site.clients.get("hadoop-streaming"):
        found = [Path(configured).expanduser()]
    else:
        hadoop = clients.locate(ctx.site, "hadoop")
        tools = Path(hadoop).resolve().parent.parent / "share/hadoop/tools/lib" if hadoop else None
        found = sorted(tools.glob("hadoop-streaming*.jar")) if tools else []
    if not found or not found[0].is_file():
        raise clients.missing(ctx.site, "hadoop-streaming")
    return str(found[0].absolute())
