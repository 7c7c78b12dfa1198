"""Partitions and order, against Hadoop's own classes from the jars that pyspark brings."""

import json
import os
import random
import shutil
import subprocess
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pytest

from rayflow.actions.streaming.keys import KeyFields, partitions

JARS = ["hadoop-client", "slf4j-api", "commons-logging", "jcl-over-slf4j"]
OPTIONS = ["-k1,1", "-k2,2n", "-k2,2nr -k1,1", "-k 3", "-k1.2,1.3r", "-k1,2", "-r -k3,3 -k2,2n", "-k1.2,3.1"]
WORDS = ["ab", "abc", "abd", "Ab", "zürich", "日本語", "a b", "a\x01b"]
NUMBERS = [
    "0",
    "7",
    "008",
    "10",
    "-3",
    "-30",
    "2.5",
    "2.25",
    "-2.5",
    "12345678901234567891",
    "12345678901234567892",
]


@pytest.mark.slow
def test_keys_go_where_hadoop_sends_them_and_in_its_order():
    if not (shutil.which("javac") and (pyspark := find_spec("pyspark"))):
        pytest.skip("needs a JDK and pyspark")
    choose = random.Random(1).choice
    keys = [f"{choose(WORDS)}:{choose(NUMBERS)}:{choose(WORDS)}".encode() for _ in range(500)]
    jars = Path(pyspark.origin).with_name("jars")
    classes = os.pathsep.join(str(jar) for name in JARS for jar in jars.glob(f"{name}-*.jar"))
    command = ["java", "-cp", classes, Path(__file__).with_name("Keys.java"), *OPTIONS]
    answer = subprocess.run(command, input=b"\n".join(keys), capture_output=True)
    assert answer.returncode == 0, answer.stderr.decode()
    by_hash, *by_option = map(json.loads, answer.stdout.splitlines())

    assert partitions(pa.array(keys), None, 7).tolist() == by_hash
    for option, (places, signs) in zip(OPTIONS, by_option, strict=True):
        fields = KeyFields.parse(option, b":")
        assert partitions(pa.array(keys), fields, 7).tolist() == places, option
        codes = [fields.sort_key(key).removesuffix(key) for key in keys]
        assert [(a > b) - (a < b) for a, b in pairwise(codes)] == signs, option


def test_a_missing_field_comes_first_and_what_is_no_number_is_zero():
    keys = [b"a", b"a:-1x", b"a:-0.0", b"a:word", b"a:.5", b"a:1e9", b"a:2"]
    assert sorted(keys, key=KeyFields.parse("-k2n", b":").sort_key) == keys
