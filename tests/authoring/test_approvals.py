"""What a rejection does, which depends on how the body uses the approval. A direct call asks the terminal."""

from unittest import mock

import pytest

import rayflow as rf

said = []
publish = rf.step(lambda *_: said.append("published") or "published", name="publish")
note = rf.step(lambda ok: f"noted {ok}", name="note")


def switched():
    return rf.switch(rf.approval("Go?"), {True: publish, False: lambda: "held"})


def switched_and_after():
    ok = rf.approval("Go?")
    return rf.switch(ok, {True: lambda: publish().after(ok), False: lambda: "held"})


def passed():
    return note(rf.approval("Go?"))


def returned():
    return rf.approval("Go?")


def only_after():
    return publish().after(rf.approval("Go?"))


def read_and_after():
    note(ok := rf.approval("Go?"))
    return publish().after(ok)


def unused():
    rf.approval("Go?")


def handled():
    return rf.approval("Go?").on_error(lambda failure: "held"), None


gate = rf.workflow(returned)


def after_a_switch():
    return publish().after(rf.switch(rf.step(str)("prod"), {"prod": returned, "dev": lambda: True}))


def after_a_sub_workflow():
    return publish().after(gate())


def after_two_sub_workflows():
    return publish().after(rf.workflow(lambda: {"ok": gate()})())


def after_a_map():
    return publish().after(rf.workflow(lambda item: returned()).map([1]))


def switched_on_a_sub_workflow():
    return rf.switch(gate(), {True: publish, False: lambda: "held"})


def mapped():
    return rf.workflow(lambda item: returned()).map([1])


def answered(body, answer):
    said.clear()
    with mock.patch("sys.stdin", isatty=lambda: True), mock.patch("builtins.input", return_value=answer):
        return rf.workflow(body)()


@pytest.mark.parametrize(
    ("body", "yes", "no"),
    [
        (switched, "published", "held"),
        (switched_and_after, "published", "held"),
        (passed, "noted True", "noted False"),
        (returned, True, False),
        (switched_on_a_sub_workflow, "published", "held"),
        (mapped, [True], [False]),
    ],
)
def test_a_rejection_is_false_where_the_body_looks_at_it(body, yes, no):
    assert (answered(body, " Y"), answered(body, "")) == (yes, no)


@pytest.mark.parametrize(
    "body",
    [
        only_after,
        read_and_after,
        unused,
        after_a_switch,
        after_a_sub_workflow,
        after_two_sub_workflows,
        after_a_map,
    ],
)
def test_a_rejection_fails_where_a_step_would_run_without_having_seen_it(body):
    answered(body, "yes")
    with pytest.raises(rf.RayflowError, match="rejected"):
        answered(body, "no")
    assert said == []


def test_with_no_terminal_it_never_answers_by_itself():
    with pytest.raises(rf.RayflowError, match="no terminal to ask on"):
        rf.workflow(handled)()
    with mock.patch("rayflow.approval", return_value=True):
        assert rf.workflow(switched)() == rf.workflow(only_after)() == "published"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (rf.workflow(lambda: rf.step(lambda: rf.approval("Go?"))()), "belongs in a workflow's body"),
        (rf.workflow(lambda: rf.approval("Go?", timeout=0)), "more than zero"),
        (rf.workflow(lambda: rf.approval("Go?", timeout="soon")), "not a duration"),
        (rf.workflow(lambda: publish().after(rf.approval("Go?").on_error(bool))), "would run on a no too"),
        (rf.workflow(lambda: rf.approval(None)), "its question as a text"),
        (rf.workflow(lambda: 1 if rf.approval("Go?") else 2), "rf.switch"),
    ],
)
def test_a_wrong_use_is_refused(call, message):
    with pytest.raises(rf.RayflowError, match=message):
        call()
