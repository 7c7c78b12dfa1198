"""The columnar code against the plainest Python that says the same."""

import tempfile
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayflow.actions.streaming import lines, shuffle, splits
from rayflow.actions.streaming.job import Configuration, split_command
from rayflow.actions.streaming.keys import KeyFields
from rayflow.actions.streaming.lines import KeyRule
from rayflow.files.filesystem import Files
from rayflow.model.errors import ActionError

seeded = settings(derandomize=True, database=None, deadline=None)
texts = st.lists(st.sampled_from([b"a", b"b", b"\0", b"\xff", b"\t", b":", b"\n", b"\r"]), max_size=60).map(
    b"".join
)


def in_pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@seeded
@given(texts, st.sampled_from([b"\t", b":", b"::"]), st.integers(1, 3), st.sampled_from([b"\t", b"=>"]))
def test_a_line_is_cut_at_its_nth_separator(text, separator, fields, joiner):
    cut = [line.split(separator) for line in text.splitlines()]
    pairs = [(separator.join(words[:fields]), separator.join(words[fields:])) for words in cut]
    records = lines.parse(text, KeyRule(separator, fields), joiner)
    assert records.keys.to_pylist() == [key for key, _ in pairs]
    assert records.lines.to_pylist() == [key + joiner + value + b"\n" for key, value in pairs]


@seeded
@given(texts, st.integers(1, 9), st.integers(1, 20))
def test_blocks_never_cut_a_line_or_its_ending(text, chunk, size):
    blocks = list(lines.whole_lines(in_pieces(text, chunk), size))
    assert [line for block in blocks for line in block.splitlines(True)] == text.splitlines(True)


def test_a_line_past_the_limit_is_refused_before_it_ends():
    with pytest.raises(ActionError, match="longer than 128 MB"):
        list(lines.whole_lines(iter(lambda: b"x" * 2**24, None), 1))


@seeded
@given(texts, st.integers(1, 20))
def test_each_line_belongs_to_one_split(text, size):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data").write_bytes(text)
        given = {"inputdir": f"file://{folder}", "split.maxsize": str(size)}
        job = Configuration({f"mapreduce.input.fileinputformat.{name}": v for name, v in given.items()})
        read = [b"".join(splits.read_split(Files({}), job, s)) for s in splits.find_splits(Files({}), job)]
    assert b"".join(read) == b"".join(line + b"\n" for line in text.splitlines())


@seeded
@given(texts, st.integers(1, 5))
def test_a_delimiter_is_found_across_chunks(text, chunk):
    assert b"".join(splits._delimited(in_pieces(text, chunk), b"::")) == text.replace(b"::", b"\n")


@seeded
@given(st.lists(texts.filter(bool), min_size=1, max_size=7), st.integers(2, 4), st.booleans())
def test_merged_runs_are_in_byte_order_of_their_keys_and_lose_nothing(spills, fan_in, backwards):
    comparator = KeyFields.parse("-r", b"\t") if backwards else None
    parsed = [lines.parse(spill, KeyRule(), b"\t") for spill in spills]
    with tempfile.TemporaryDirectory() as folder, patch.multiple(shuffle, _BLOCK_BYTES=6, _MERGE_BYTES=40):
        runs = [Path(folder, str(number)) for number in range(len(parsed))]
        for run, records in zip(runs, parsed, strict=True):
            run.write_bytes(shuffle.pack(shuffle.sort(records, comparator)[0]))
        merged = b"".join(lines.contents(rows["lines"]) for rows in shuffle.merge(runs, fan_in, lambda: None))
        assert not list(Path(folder).iterdir())
    result = BytesIO(merged).readlines()
    assert sorted(result) == sorted(line for records in parsed for line in records.lines.to_pylist())
    keys = [line.partition(b"\t")[0] for line in result]
    assert keys == sorted(keys, reverse=backwards)


def test_a_merge_of_one_endless_key_stays_small(tmp_path):
    run = shuffle.pack(shuffle.sort(lines.parse(b"the\t1\n" * 1_000_000, KeyRule(), b"\t"), None)[0])
    for number in range(10):
        (tmp_path / str(number)).write_bytes(run)
    sizes = [
        len(lines.contents(r["lines"])) for r in shuffle.merge(list(tmp_path.iterdir()), 16, lambda: None)
    ]
    assert sum(sizes) == 60_000_000 and max(sizes) < 20 * 2**20


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("python  mapper.py -x", ["python", "mapper.py", "-x"]),
        ("""sh -c 'echo "a  b"' "it's" c\\ d""", ["sh", "-c", 'echo "a  b"', "it's", "c\\", "d"]),
        ("cut -d' ' -f1 ''", ["cut", "-d", " ", "-f1"]),
        ("awk '{n%2B=$2}'", ["awk", "{n+=$2}"]),
        ("python+mapper.py", ["python", "mapper.py"]),
        ("awk '{n+=$2}'", ["awk", "{n+=$2}"]),
        ("date +%s", ["date", "+%s"]),
    ],
)
def test_a_command_is_split_without_a_shell(command, words):
    assert list(split_command(command)) == words
