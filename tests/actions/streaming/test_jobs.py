"""What a streaming job reads, runs and writes."""

import bz2
import gzip
import io
import random
import shutil
import subprocess
import tarfile
import zlib
from collections import Counter

import pytest

from rayflow.files.filesystem import Files
from rayflow.model.site import Site
from tests.support.actions import Bench
from tests.support.runs import EXAMPLES, cli
from tests.support.streaming import JOB, TASKS, contents, counters, fail, parts, streaming, succeed
from tests.support.workflows import configuration, write

WORDS = """awk '{for (i = 1; i <= NF; i++) print $i "\\t1"}'"""
SUM = (
    """awk -F'\\t' '{w = $1 ""} NR > 1 && w != k {print k FS n; n = 0} {k = w; n += $2} END {print k FS n}'"""
)
MAP_ONLY = {"mapreduce.job.reduces": 0}
LIB = "org.apache.hadoop.mapred.lib"


@pytest.mark.ray
def test_the_example_copies_counts_and_decides_by_a_counter_on_s3(tmp_path, s3_url):
    files, more = Files({}), b"more of the words\n" * 3
    files.write_bytes(f"{s3_url}/books/more.gz", gzip.compress(more))
    cli("run", EXAMPLES / "wordcount", "--mount", f"hdfs://={s3_url}", "--home", tmp_path)
    counted = Counter((more + (EXAMPLES / "wordcount/sample.txt").read_bytes()).split())
    expected = b"".join(b"%s\t%d\n" % pair for pair in sorted(counted.items()))
    assert files.read_bytes(f"{s3_url}/counts/part-00000") == expected
    left = [entry.uri.removeprefix(f"{s3_url}/") for entry in files.walk(s3_url) if not entry.is_dir]
    assert left == ["books/more.gz", "books/sample.txt", "counts/_SUCCESS", "counts/part-00000"]


@pytest.mark.parametrize("combiner", ["", SUM])
@pytest.mark.ray
def test_many_splits_spills_and_merge_passes_equal_sort_and_uniq(tmp_path, combiner):
    draw = random.Random(1)
    words = [f"w{int(draw.paretovariate(0.3))}é" for _ in range(400_000)]
    write(tmp_path, {"in/text": "\n".join(" ".join(words[n : n + 10]) for n in range(0, len(words), 10))})
    settings = {"mapred.map.tasks": 2, "mapred.reduce.tasks": 3, "io.sort.mb": 1, "io.sort.factor": 2}
    settings["stream.combine.streamprocessor"] = combiner.replace("&", "&amp;")
    counted = counters(succeed(tmp_path, streaming(tmp_path, WORDS, SUM, settings)))

    peer = "tr ' ' '\\n' < in/text | LC_ALL=C sort | uniq -c | awk '{print $2 \"\\t\" $1}'"
    expected = subprocess.check_output(peer, shell=True, cwd=tmp_path).splitlines()
    found = [part.splitlines() for part in parts(tmp_path)]
    assert len(found) == 3 and all(part and part == sorted(part) for part in found)
    assert sorted(line for part in found for line in part) == expected
    tasks = counted[TASKS]
    assert (tasks["MAP_INPUT_RECORDS"], tasks["MAP_OUTPUT_RECORDS"]) == (40_000, 400_000)
    assert tasks["REDUCE_INPUT_GROUPS"] == tasks["REDUCE_OUTPUT_RECORDS"] == len(expected)
    assert tasks["REDUCE_INPUT_RECORDS"] == (tasks["COMBINE_OUTPUT_RECORDS"] if combiner else 400_000)
    assert tasks["COMBINE_OUTPUT_RECORDS"] < 200_000 and counted[JOB]["TOTAL_LAUNCHED_MAPS"] == 2


@pytest.mark.ray
def test_input_is_globbed_decompressed_and_read_as_people_save_it(tmp_path):
    files = {
        "my data/1/a.gz": gzip.compress(b"gz\n") + gzip.compress(b"gz2\n"),
        "my data/1/b.bz2": bz2.compress(b"bz\n") + bz2.compress(b"bz2\n"),
        "my data/2/c.deflate": zlib.compress(b"deflate"),
        "my data/2/empty": b"",
        "my data/2/_SUCCESS": b"hidden",
        "my data/2/.c.crc": b"hidden",
        "my data/3/d": b"not matched",
        "größe.txt": b"\xef\xbb\xbfbom\r\nmac\rlatin\xe9",
    }
    paths = f"file://{tmp_path}/my data/{{1,2}}, file://{tmp_path}/gr*.txt"
    succeed(write(tmp_path, files), streaming(tmp_path, settings={"mapred.input.dir": paths}))
    assert parts(tmp_path) == [b"bom\t\nbz\t\nbz2\t\ndeflate\t\ngz\t\ngz2\t\nlatin\xe9\t\nmac\t\n"]


@pytest.mark.ray
def test_a_map_only_job_keeps_the_order_and_can_compress(tmp_path):
    write(tmp_path, {"in/a": "z\t1\na\n", "in/below/b": "m\t2\t3\n"})
    settings = {
        "mapred.input.dir.recursive": "true",
        "mapred.output.compress": "true",
        "mapred.output.compression.codec": "org.apache.hadoop.io.compress.GzipCodec",
        "mapreduce.output.textoutputformat.separator": ",",
    }
    succeed(tmp_path, streaming(tmp_path, settings=MAP_ONLY | settings))
    assert sorted(contents(tmp_path / "out")) == ["_SUCCESS", "part-00000.gz", "part-00001.gz"]
    assert list(map(gzip.decompress, parts(tmp_path))) == [b"z,1\na,\n", b"m,2\t3\n"]


@pytest.mark.ray
def test_a_secondary_sort_partitions_on_one_field_and_orders_by_another(tmp_path):
    write(tmp_path, {"in/a": "a.9.x\nb.10.y\na.10.z\n", "in/b": "b.-1.u\na.100.v\nb.2.w\n"})
    settings = {
        "stream.map.output.field.separator": ".",
        "stream.num.map.output.key.fields": 2,
        "map.output.key.field.separator": ".",
        "mapred.partitioner.class": f"{LIB}.KeyFieldBasedPartitioner",
        "mapreduce.partition.keypartitioner.options": "-k1,1",
        "mapreduce.job.output.key.comparator.class": f"{LIB}.KeyFieldBasedComparator",
        "mapred.text.key.comparator.options": "-k1,1 -k2,2nr",
        "mapreduce.job.reduces": 3,
    }
    succeed(tmp_path, streaming(tmp_path, "cat", "sh -c 'echo start; cat'", settings))
    assert parts(tmp_path) == [
        b"",
        b"start\t\na.100\tv\na.10\tz\na.9\tx\n",
        b"start\t\nb.10\ty\nb.2\tw\nb.-1\tu\n",
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {
                "mapred.input.format.class": f"{LIB}.NLineInputFormat",
                "mapred.line.input.format.linespermap": 2,
            },
            [b"0\ta=1\n5\tb\n", b"7\tc=3\n"],
        ),
        (
            {
                "mapred.input.format.class": "org.apache.hadoop.mapred.KeyValueTextInputFormat",
                "key.value.separator.in.input.line": "=",
            },
            [b"a\t1\nb\t\nc\t3\n"],
        ),
    ],
)
@pytest.mark.ray
def test_the_other_text_formats(tmp_path, settings, expected):
    succeed(write(tmp_path, {"in/a": "a=1\r\nb\nc=3"}), streaming(tmp_path, settings=MAP_ONLY | settings))
    assert parts(tmp_path) == expected


@pytest.mark.ray
def test_a_program_has_its_files_its_variables_its_counters_and_the_log(tmp_path):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.add(write(tmp_path, {"word": "packed"}) / "word", "word")
    script = """#!/bin/sh
        echo "$(cat kit/word) $(cat list) $GREETING $my_setting $mapred_reduce_tasks $mapred_task_partition"
        echo "$map_input_file" && test "$map_input_file" = "$mapreduce_map_input_file"
        printf 'reporter:counter:Mine,seen,2\\nreporter:status:busy\\nreporter:counter:Mine,seen,3\\nnote' >&2
    """
    files = {"bin/map.sh": script.replace("\n", "\r\n"), "kit.tgz": packed.getvalue(), "lib/list": "listed"}
    body = streaming(
        write(tmp_path, {"in/a": "unread\n" * 500_000}),
        "go",
        settings=MAP_ONLY | {"my.setting": "$(set)"},
        inside="<env>GREETING=good day</env>",
        after="<file>bin/map.sh#go</file><archive>kit.tgz#kit</archive>",
    )
    run = succeed(tmp_path, body, files)
    assert parts(tmp_path) == [f"packed listed good day $(set) 0 0\t\nfile://{tmp_path}/in/a\t\n".encode()]
    assert counters(run)["Mine"] == {"seen": 5}
    assert "[map 0] note\n" in run.logs() and "reporter" not in run.logs()


@pytest.mark.ray
def test_hadoops_variables_cache_files_side_files_and_marker(tmp_path):
    stored = {
        "mapred.output.dir": "${base}/out",
        "base": f"file://{tmp_path}",
        "note": "${user.name} ${mapred.output.dir} ${unset}",
        "mapred.cache.files": "bin/map.sh#go",
        "mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
        "fs.permissions.umask-mode": "077",
    }
    script = 'echo "$note $MY_PATH"; cd "${mapred_work_output_dir#file://}"; mkdir by; cat > by/side'
    settings = MAP_ONLY | {"mapred.output.dir": ""}
    body = streaming(tmp_path, "sh go", settings=settings, inside="<env>MY_PATH=:$MY_PATH</env>")
    body = body.replace("</streaming>", "</streaming><job-xml>job.xml</job-xml>")
    succeed(write(tmp_path, {"in/a": "a\n"}), body, {"job.xml": configuration(stored), "bin/map.sh": script})
    said = f"{Files({}).user} file://{tmp_path}/out ${{unset}} :$MY_PATH\t\n"
    assert contents(tmp_path / "out") == {"part-00000": said.encode(), "by/side": b"a\n"}
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("out", "out/by/side")] == [0o700, 0o600]


def test_output_does_not_go_to_another_s3_server_than_was_asked(tmp_path):
    settings = {"fs.s3a.endpoint": "127.0.0.1:1", "mapred.output.dir": "s3a://bucket/out"}
    with pytest.raises(OSError, match=r"fs\.s3a\.endpoint cannot be honoured"):
        Bench(tmp_path).run(streaming(tmp_path, settings=settings))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mapred.output.value.groupfn.class", f"{LIB}.KeyFieldBasedComparator"),
        ("mapreduce.input.pathFilter.class", "my.Filter"),
        ("mapreduce.map.skip.maxrecords", "5"),
        ("mapred.output.dir", "${hadoop.tmp.dir}/out"),
    ],
)
def test_a_setting_that_would_change_the_result_is_not_passed_over(tmp_path, name, value):
    bench = Bench(tmp_path)
    bench.site = Site(clients={"hadoop": str(tmp_path / "absent")})
    message = bench.error(streaming(tmp_path, settings={name: value})).message
    assert name in message or "the variable 'hadoop.tmp.dir'" in message


@pytest.mark.ray
def test_an_existing_output_is_an_error_unless_prepare_deletes_it(tmp_path):
    write(tmp_path, {"in/a": "new\n", "out/old": "old"})
    assert "already exists" in fail(tmp_path, streaming(tmp_path))
    prepare = f'<prepare><delete path="file://{tmp_path}/out"/></prepare>'
    assert "typo.py" in fail(tmp_path, streaming(tmp_path, before=prepare, after="<file>typo.py</file>"))
    assert contents(tmp_path / "out") == {"old": b"old"}
    succeed(tmp_path, streaming(tmp_path, before=prepare))
    assert parts(tmp_path) == [b"new\t\n"]


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({}, {}, "there is no input at"),
        ({"in/sub/a": ""}, {}, "input.dir.recursive"),
        ({"in/a.snappy": "x"}, {}, "only Hadoop has the codec"),
        ({"in/a.gz": gzip.compress(b"line\n" * 99)[:-12]}, {}, "cannot read"),
        ({"in/a": "line\n".encode("utf-16")}, {}, "is UTF-16"),
        ({"in/a": "x"}, {"mapper": "workflow.xml"}, "add <file>workflow.xml</file>"),
        ({"in/a": "x"}, {"reducer": "sh -c 'cat; echo oh no >&2; exit 3'"}, "sh exited with status 3: oh no"),
        (
            {"in/a": "x"},
            {"mapper": "sleep 600", "settings": {"mapred.task.timeout": 200}},
            "neither read nor",
        ),
        ({"in/a": "x"}, {"settings": {"mapred.reduce.tasks": "many"}}, "must be a whole number"),
        ({"in/a": "x"}, {"settings": {"mapred.output.dir": ""}}, "needs the property"),
    ],
)
@pytest.mark.ray
def test_a_job_that_cannot_succeed_says_why_and_leaves_nothing(tmp_path, files, options, cause):
    settings = {"mapred.map.max.attempts": 1, "mapred.reduce.max.attempts": 1, **options.get("settings", {})}
    assert cause in fail(write(tmp_path, files), streaming(tmp_path, **options | {"settings": settings}))
    assert {path.name for path in tmp_path.iterdir()} <= {"app", "in"}


def test_a_format_that_needs_hadoop_is_refused_by_name_or_handed_over(tmp_path):
    bench = Bench(tmp_path)
    body = streaming(tmp_path, settings={"mapred.input.format.class": "com.example.TextInputFormat"})
    bench.site = Site(clients={"hadoop": str(tmp_path / "absent")})
    assert "com.example.TextInputFormat (mapred.input.format.class)" in bench.error(body).message
    bench.site = Site(clients={"hadoop-streaming": str(tmp_path / "absent.jar")})
    bench.error(body)
    assert "handing the job to Hadoop" in bench.log


@pytest.mark.corpus
@pytest.mark.ray
def test_apaches_example(tmp_path, corpus):
    examples = corpus / "apache+oozie/examples/src/main"
    user = Files({}).user
    (text := tmp_path / f"user/{user}/examples/input-data/text").mkdir(parents=True)
    shutil.copy(examples / "data/data.txt", text)
    cli("run", examples / "apps/streaming", "--mount", f"hdfs://localhost:8020={tmp_path}")
    found = contents(tmp_path / f"user/{user}/examples/output-data/streaming")
    assert (sorted(found), found["part-00000"].split()[:2]) == (["_SUCCESS", "part-00000"], [b"33", b"260"])
