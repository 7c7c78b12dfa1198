"""Generated sequences of commands give what Hadoop's own FsShell gives: status, output and files."""

import base64
import bz2
import getpass
import gzip
import os
import random
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest

from rayflow.files.filesystem import Files
from tests.support.actions import write
from tests.support.fs_shell import fs, real_classpath

pytestmark = pytest.mark.slow

SEQUENCES = int(os.environ.get("FS_SHELL_SEQUENCES", "25"))
LAKE = {
    "d/a": b"alpha\n",
    "d/b.txt": b"0123456789" * 257,
    "d/e/_SUCCESS": b"",
    "d/e/part-0": b"k" * 1024,
    "d/s p": b"space",
    "f": b"x" * 12345,
    "user/ada/mine": b"mine",
    "z/t.gz": gzip.compress(b"gz\n") * 2,
    "z/t.bz2": bz2.compress(b"bz\n"),
    "z/t.deflate": zlib.compress(b"deflate\n"),
    "z/unnamed": gzip.compress(b"magic\n"),
}
LOCAL = {"l": b"local\n", "m": b"", "ld/x": b"x", "ld/e/y": b"yy"}
PATHS = [
    *[
        "/d",
        "/d",
        "/d/",
        "/d/a",
        "/d/a",
        "/d/b.txt",
        "/d/e",
        "/d/e/",
        "/f",
        "/z",
        "/n",
        "/n",
        "/n/",
        "/n/m",
        "/d/n",
        "/d/e/n",
        "/d/a/x",
        "/d/ld",
        "mine",
        ".",
        "../ada/n",
    ],
    *["/d/*", "/d/*.txt", "/d/?", "/*/e/part-[0-9]", "/d/{a,e}", "/d/{n,o}", "/n*", "/z/*", "m*"],
    *("/d/./e/../a", "hdfs://nn/d", "hdfs:///d/e/*", "hdfs://nn/n", "/d/s p", "/d//e"),
]
HERE = ["l", "m", "ld", "ld/", "ld/x", "n", "n/", "n/o", ".", "./l"]
MODES = [
    "750",
    "1777",
    "0700",
    "g+w",
    "o-rx",
    "a+X",
    "u=rwx,g=rx,o=",
    "+t",
    "go=r",
    "75",
    "u+q",
    "-t",
    "g+w,g-r",
    "g=rwx,o=X",
    "go-X",
    "o=rt",
    "u+t",
    "2775",
    "go+w,o=r",
]
FORMATS = ["%n %b %F", "%a %A %u:%g", "%y|%Y|%r|%o", "%x %X %q %%%"]
# Each command's flags, and then where each of its arguments comes from.
COMMANDS = {
    "ls": ("-C -d -h -q -R -t -S -r -u", [PATHS, ...]),
    "lsr": ("", [PATHS]),
    "cat": ("-ignoreCrc", [PATHS, ...]),
    "text": ("", [PATHS, ...]),
    "head": ("", [PATHS]),
    "tail": ("", [PATHS]),
    "stat": ("", [FORMATS + PATHS[:2], PATHS]),
    "test": ("", [["-e", "-d", "-f", "-s", "-z"], PATHS]),
    "du": ("-s -h -v -x", [PATHS, ...]),
    "dus": ("", [PATHS]),
    "count": ("-q -h -v -u", [PATHS, ...]),
    "find": ("", [PATHS, ["-name", "-iname"], ["a", "*.TXT", "{e,f}", "part-?"]]),
    "put": ("-f -d -p", [[*HERE, "-"], PATHS]),
    "copyFromLocal": ("-f", [HERE, HERE, PATHS]),
    "moveFromLocal": ("-f", [HERE[:-2], PATHS]),
    "get": ("-f -p -ignoreCrc", [PATHS, HERE]),
    "copyToLocal": ("-f", [PATHS, ..., HERE]),
    "getmerge": ("-nl -skip-empty-file", [PATHS, ["l", "ld", "n", "o/p"]]),
    "appendToFile": ("", [["l", "m", "ld/x", "-"], PATHS]),
    "cp": ("-f -p -ptp", [PATHS, PATHS, ...]),
    "mv": ("", [PATHS, PATHS, ...]),
    "rm": ("-f -r -R -skipTrash", [PATHS, ...]),
    "rmr": ("-skipTrash", [PATHS]),
    "rmdir": ("--ignore-fail-on-non-empty", [["/d/v"] * 20 + PATHS, ...]),
    "mkdir": ("-p", [PATHS, ...]),
    "touchz": ("", [PATHS, ...]),
    "touch": ("-c", [PATHS]),
    "chmod": ("-R", [MODES, PATHS]),
    "chown": ("-R", [[getpass.getuser(), "a b"], PATHS]),
    "setrep": ("-R", [["1", "3", "0"], PATHS]),
}

# Which of a command's paths are on the local disk, where no mount confines them.
LOCAL_PATHS = {
    **dict.fromkeys(("-put", "-copyFromLocal", "-moveFromLocal", "-appendToFile"), slice(-1)),
    **dict.fromkeys(("-get", "-copyToLocal", "-getmerge"), slice(-1, None)),
}


def stays_inside(words):
    """Whether a command can touch only the lake and the working folder."""
    paths = [word for word in words[1:] if not word.startswith("-")]
    local = paths[LOCAL_PATHS.get(words[0], slice(0))]
    leaving = [path for path in local if Path(path).is_absolute() or ".." in Path(path).parts]
    return not leaving and not any(path.startswith("file:") for path in paths)


def generate(rng):
    name = rng.choice(list(COMMANDS))
    flags, sources = COMMANDS[name]
    words = [flag for flag in flags.split() if rng.random() < 0.35] + ["-bad"] * (rng.random() < 0.01)
    if "-ptp" in words and "-p" in words:
        words.remove("-p")
    for source in sources:
        words += rng.sample(PATHS, rng.random() < 0.3) if source is ... else [rng.choice(source)]
    return [f"-{name}", *words]


def snapshot(top):
    """Every path with its mode and contents. Hadoop's checksums are left out."""
    paths = (path for path in top.rglob("*") if path.suffix != ".crc")
    return {str(p.relative_to(top)): (oct(p.stat().st_mode), p.is_file() and p.read_bytes()) for p in paths}


def settle(top):
    """The same times on both sides, and the folders that rayflow takes for granted."""
    (top / "lake/user/ada").mkdir(parents=True, exist_ok=True)
    for path in top.rglob("*"):
        if path.suffix == ".crc":
            path.unlink()
        else:
            os.utime(path, (when := 1_700_000_000 + zlib.crc32(path.name.encode()) % 5 * 100, when))


@pytest.fixture
def real(tmp_path):
    pytest.importorskip("pyspark")
    if not shutil.which("javac"):
        pytest.skip("needs a JDK")
    (tmp_path / "real/here").mkdir(parents=True)
    oracle, classpath = Path(__file__).with_name("Oracle.java"), real_classpath(tmp_path)
    subprocess.run(["javac", "-proc:none", "-cp", classpath, "-d", tmp_path, oracle], check=True)
    argv = ["java", "-XX:TieredStopAtLevel=1", "-cp", classpath, f"-Dlake={tmp_path}/real/lake", "Oracle"]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, cwd=tmp_path / "real/here", stdin=pipe, stdout=pipe, text=True) as jvm:

        def call(words):
            print("\t".join(words), file=jvm.stdin, flush=True)
            status, out, errors = jvm.stdout.readline().split(":")
            return int(status), base64.b64decode(out), base64.b64decode(errors).decode()

        yield call


def test_generated_sequences(real, tmp_path, monkeypatch):
    sides = [tmp_path / "real", tmp_path / "own"]
    (sides[1] / "here").mkdir(parents=True)
    monkeypatch.chdir(sides[1] / "here")
    files = Files({"hdfs://nn": str(sides[1] / "lake")}, "hdfs://nn", user="ada")
    differences, succeeded = [], set()
    for seed in range(SEQUENCES):
        for side in sides:
            for path in [*side.glob("lake"), *side.glob("here/*")]:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            for folder, contents in {"lake": LAKE, "here": LOCAL}.items():
                for name, data in contents.items():
                    write(side / folder / name, data)
            (side / "lake/d/v").mkdir()
        rng = random.Random(seed)
        for _ in range(40):
            for side in sides:
                settle(side)
            words = generate(rng)
            assert stays_inside(words), words
            if words[0] == "-appendToFile" and not (words[-2] == "-" or Path(words[-2]).is_file()):
                continue  # Hadoop would make the target before it fails.
            theirs, ours = real(words), fs(files, *words)
            trees = [snapshot(side) for side in sides]
            if theirs[:2] != ours[:2] or bool(theirs[2]) != bool(ours[2]) or trees[0] != trees[1]:
                changed = {name for name, _ in trees[0].items() ^ trees[1].items()}
                differences.append(f"{seed} {words} {changed}\n  {theirs!s:.300}\n  {ours!s:.300}")
                if changed:
                    break
            if theirs[0] == 0:
                succeeded.add(words[0][1:])
    assert not differences, "\n".join(differences)
    assert succeeded == set(COMMANDS)
