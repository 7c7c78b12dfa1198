"""A log is passed on as it is written, and no way of cutting it shows a secret."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayflow.model import subtask_log
from rayflow.model.growing_text import next_piece
from rayflow.model.secret_masking import Masker

SECRET, SHORT, KEY = "hunter2-sécret-phrase", "pin-42", "BEGIN\nQUJDREVGR0hJSg\nEND"
MASKER = Masker(known=[SECRET, SHORT, KEY])
_PARTS = [
    SECRET,
    SHORT,
    KEY,
    "postgres://ada:pa55word@db/x",
    "jdbc:oracle:thin:ada/tiger9@db",
    "größe",
    "hunt",
]


def passed_on(masker, data, cuts):
    """What is shown after each write, and at the end."""
    shown, sent = [], 0
    for end in [*cuts, None]:
        piece, size = next_piece(masker, data[:sent], data[sent:end], is_last=end is None)
        shown.append(piece.decode())
        sent += size
    assert sent == len(data)
    return shown


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(_PARTS), max_size=6), st.sampled_from(" \n"), st.sets(st.integers(0, 200)))
def test_pieces_are_masked_as_the_whole_is(parts, between, cuts):
    text = between.join(parts)
    for each in (sorted(cuts), range(len(text.encode()))):
        assert "".join(passed_on(MASKER, text.encode(), each)) == MASKER.text(text)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Loading 3/10: 30%", "Loading 3/10: 30%"),
        ("Logging in with hunter2", "Logging in with "),
        ("To postgres://ada:pa55", "To postgres"),
        ("done\x1b[3", "done"),
    ],
)
def test_a_line_is_shown_before_its_end(written, shown):
    assert passed_on(MASKER, written.encode(), [len(written)])[0] == shown


def test_a_reader_that_starts_inside_a_secret_sees_none_of_it():
    before, rest = f"with {SECRET} then".encode().split(b"phr")
    assert next_piece(MASKER, before + b"phr", rest, is_last=True) == (b"*** then", len(rest))


def printed(writes, masker):
    log = ""
    for text in writes:
        log += text
        yield (log := log if len(log) <= subtask_log.MAX_LOG else subtask_log.shortened(log, masker))


@pytest.mark.parametrize("every", [1, 100, 3000])
def test_a_follower_of_a_subtask_sees_each_character_once_or_is_told_how_many_it_missed(every):
    lines = [f"{'same' if number % 2 else number}\n" for number in range(6000)]
    seen, position = "", 0
    for log in list(printed(lines, Masker()))[every - 1 :: every]:
        assert len(log) <= subtask_log.MAX_LOG
        new, position = subtask_log.since(log, position)
        seen += new
    pieces = re.split(r"\n… ([\d,]+) characters left out …\n", seen)
    assert (len(pieces) > 1) == (every == 3000)
    rest = "".join(lines)
    for text, missed in zip(pieces[::2], [*pieces[1::2], "0"], strict=True):
        assert rest.startswith(text)
        rest = rest[len(text) + int(missed.replace(",", "")) :]
    assert not rest


def test_cutting_a_subtasks_log_leaves_no_part_of_a_secret():
    *_, log = printed(["." * 3930, SECRET, "." * 9000, *SECRET, "!"], MASKER)
    assert set(MASKER.text(re.sub("….*…", "", log))) == set(".*!\n")


@pytest.mark.parametrize("filler", range(3915, 3940, 4))
def test_cutting_a_subtasks_log_leaves_no_part_of_a_password_in_a_url(filler):
    *_, log = printed([" " * filler, "postgres://ana:QQQQQQQQ@db/shop", " " * 9000], Masker())
    assert "Q" not in Masker().text(log)
