"""Text that was stored before its run learnt of a secret is masked when it is read."""

import pyarrow as pa
import pytest

from rayflow.model.secret_masking import Masker
from rayflow.model.values import matches_masked
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.queries.subtask_search import masked, matches
from rayflow.store.arrow_io import label_maps, texts

VALUE = "Made-Up-Value-4711"


def table_of(text):
    plain = {name: texts([text, "other", None]) for name in ("task", "result", "error", "log")}
    return pa.table({**plain, "labels": label_maps([{"word": text}, None, {text: "key"}])})


@pytest.mark.parametrize(
    ("text", "known"),
    [
        (f"with {VALUE}", [VALUE]),
        (f"with postgresql://app:{VALUE}@db/orders", []),
        (f"with azure://app:{VALUE}?tenant=t", []),
        (f"with jdbc:oracle:thin:app/{VALUE}@db", []),
        (f"with http://gateway/api/v1/callbacks/{VALUE}", []),
    ],
)
def test_a_search_sees_only_what_is_shown(text, known):
    table, masker = table_of(text), Masker(known=known)
    shown = masker.text(text)
    assert VALUE not in str(masked(table, masker).to_pydict())

    def found(**wanted):
        return matches(table, SubtaskFilter(**wanted), masker).tolist()

    assert (
        found(search=VALUE[:2]) == found(labels={"word": text}) == found(labels={text: "key"}) == [False] * 3
    )
    assert (
        found(search="with") == found(search=shown) == found(labels={"word": shown}) == [True, False, False]
    )


def test_a_table_with_no_secret_is_not_rewritten():
    table = table_of("https://example.com:8443/page?id=1")
    assert masked(table, Masker()) is table


def test_a_value_that_is_sent_back_as_it_was_shown_counts_as_the_same():
    assert matches_masked("***", VALUE)
    assert matches_masked("[a]://b:***@c?", f"[a]://b:{VALUE}@c?")
    assert not matches_masked("[a]://b:***@d?", f"[a]://b:{VALUE}@c?")
    assert not matches_masked("*", VALUE)
