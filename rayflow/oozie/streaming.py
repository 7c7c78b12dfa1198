"""What a streaming job's configuration says, and whether the job can run without Hadoop."""

from collections.abc import Mapping

from rayflow.model.element import Element
from rayflow.oozie.properties import circular, resolve_as_hadoop

FORMER_NAMES = {
    "mapreduce.input.fileinputformat.inputdir": "mapred.input.dir",
    "mapreduce.input.fileinputformat.input.dir.recursive": "mapred.input.dir.recursive",
    "mapreduce.input.fileinputformat.split.maxsize": "mapred.max.split.size",
    "mapreduce.input.fileinputformat.split.minsize": "mapred.min.split.size",
    "mapreduce.input.keyvaluelinerecordreader.key.value.separator": "key.value.separator.in.input.line",
    "mapreduce.input.lineinputformat.linespermap": "mapred.line.input.format.linespermap",
    "mapreduce.input.linerecordreader.line.maxlength": "mapred.linerecordreader.maxlength",
    "mapreduce.input.pathFilter.class": "mapred.input.pathFilter.class",
    "mapreduce.job.id": "mapred.job.id",
    "mapreduce.job.maps": "mapred.map.tasks",
    "mapreduce.job.name": "mapred.job.name",
    "mapreduce.job.output.group.comparator.class": "mapred.output.value.groupfn.class",
    "mapreduce.job.output.key.comparator.class": "mapred.output.key.comparator.class",
    "mapreduce.job.queuename": "mapred.job.queue.name",
    "mapreduce.job.reduces": "mapred.reduce.tasks",
    "mapreduce.map.env": "mapred.map.child.env",
    "mapreduce.map.failures.maxpercent": "mapred.max.map.failures.percent",
    "mapreduce.map.input.file": "map.input.file",
    "mapreduce.map.input.length": "map.input.length",
    "mapreduce.map.input.start": "map.input.start",
    "mapreduce.map.maxattempts": "mapred.map.max.attempts",
    "mapreduce.map.output.key.class": "mapred.mapoutput.key.class",
    "mapreduce.map.output.key.field.separator": "map.output.key.field.separator",
    "mapreduce.map.skip.maxrecords": "mapred.skip.map.max.skip.records",
    "mapreduce.output.fileoutputformat.compress": "mapred.output.compress",
    "mapreduce.output.fileoutputformat.compress.codec": "mapred.output.compression.codec",
    "mapreduce.output.fileoutputformat.outputdir": "mapred.output.dir",
    "mapreduce.output.textoutputformat.separator": "mapred.textoutputformat.separator",
    "mapreduce.partition.keycomparator.options": "mapred.text.key.comparator.options",
    "mapreduce.partition.keypartitioner.options": "mapred.text.key.partitioner.options",
    "mapreduce.reduce.env": "mapred.reduce.child.env",
    "mapreduce.reduce.failures.maxpercent": "mapred.max.reduce.failures.percent",
    "mapreduce.reduce.maxattempts": "mapred.reduce.max.attempts",
    "mapreduce.reduce.skip.maxgroups": "mapred.skip.reduce.max.skip.groups",
    "mapreduce.task.attempt.id": "mapred.task.id",
    "mapreduce.task.id": "mapred.tip.id",
    "mapreduce.task.io.sort.factor": "io.sort.factor",
    "mapreduce.task.io.sort.mb": "io.sort.mb",
    "mapreduce.task.ismap": "mapred.task.is.map",
    "mapreduce.task.output.dir": "mapred.work.output.dir",
    "mapreduce.task.partition": "mapred.task.partition",
    "mapreduce.task.timeout": "mapred.task.timeout",
    # These two are not the same property to Hadoop, but each API's name for the same choice.
    "mapreduce.job.inputformat.class": "mapred.input.format.class",
    "mapreduce.job.partitioner.class": "mapred.partitioner.class",
}
"""Hadoop 1's name for each property that has a newer one."""
_CURRENT_NAMES = {former: current for current, former in FORMER_NAMES.items()}

_NATIVE_CLASSES = {
    "mapreduce.job.inputformat.class": "TextInputFormat KeyValueTextInputFormat NLineInputFormat",
    "mapred.output.format.class": "TextOutputFormat",
    "mapreduce.job.outputformat.class": "TextOutputFormat",
    "mapred.mapper.class": "PipeMapper IdentityMapper",
    "mapred.combiner.class": "PipeCombiner",
    "mapred.reducer.class": "PipeReducer IdentityReducer",
    "mapreduce.job.partitioner.class": "HashPartitioner KeyFieldBasedPartitioner",
    "mapreduce.job.output.key.comparator.class": "Text$Comparator KeyFieldBasedComparator",
    "mapreduce.job.output.group.comparator.class": "Text$Comparator",
    "mapreduce.job.combiner.group.comparator.class": "Text$Comparator",
    "mapreduce.input.pathFilter.class": "",
    "mapred.map.runner.class": "PipeMapRunner MapRunner",
    "mapred.output.committer.class": "FileOutputCommitter",
    "mapreduce.job.map.class": "",
    "mapreduce.job.reduce.class": "",
    "mapreduce.map.output.key.class": "Text",
    "stream.map.input.writer.class": "TextInputWriter",
    "stream.map.output.reader.class": "TextOutputReader",
    "stream.reduce.input.writer.class": "TextInputWriter",
    "stream.reduce.output.reader.class": "TextOutputReader",
    "stream.recordreader.class": "",
}
_NATIVE_VALUES = {
    "mapreduce.input.linerecordreader.line.maxlength": "2147483647",
    "mapreduce.map.skip.maxrecords": "0",
    "mapreduce.reduce.skip.maxgroups": "0",
}
"""With any other value, Hadoop leaves records out."""
_NATIVE_CODECS = "DefaultCodec DeflateCodec GzipCodec BZip2Codec"


def expanded(properties: Mapping[str, str]) -> dict[str, str]:
    """The properties under their current names, with each `${name}` replaced as Hadoop does."""
    # Where both names are given, the later one wins.
    current = {_CURRENT_NAMES.get(name, name): value for name, value in properties.items()}
    known = current | {FORMER_NAMES[name]: value for name, value in current.items() if name in FORMER_NAMES}
    values = resolve_as_hadoop(known, literal=circular(known))
    return {name: values[name] for name in current}


def hadoop_class(name: str) -> str:
    """Drops the package from the name of one of Hadoop's own classes. Any other name is unchanged."""
    return name.rpartition(".")[2] if name.startswith("org.apache.hadoop.") else name


def needs_hadoop_for(body: Element) -> str | None:
    """The first thing in a streaming action that only Hadoop can run. Unevaluated EL is skipped."""
    properties, native = expanded(body.properties()), _NATIVE_CLASSES | _NATIVE_VALUES
    if properties.get("mapreduce.output.fileoutputformat.compress", "").lower() == "true":
        native["mapreduce.output.fileoutputformat.compress.codec"] = _NATIVE_CODECS
    for name, classes in native.items():
        value = properties.get(name, "")
        if value and "${" not in value and hadoop_class(value) not in classes.split():
            return f"{value} ({name if name in body.properties() else FORMER_NAMES[name]})"
    for parent, tag in ((body.find("streaming") or body, "record-reader"), (body, "config-class")):
        if value := parent.value(tag):
            return f"{value} (<{tag}>)"
    return None
