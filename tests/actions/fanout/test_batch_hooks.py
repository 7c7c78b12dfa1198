import pytest

pytestmark = pytest.mark.ray


@pytest.mark.parametrize("threads", [1, 3])
def test_a_processor_takes_batches_and_each_object_is_opened_and_closed(jobs, threads):
    run = jobs.run("InBatches", batch=64, threads=threads, tolerance=2)
    assert run.result == str((998, -1.0, "{'share': -1.0}"))
    failed = run.subtasks(status="FAILED")
    assert failed["task"].tolist() == ["7", "9"]
    assert failed["error"].tolist() == ["ZeroDivisionError: division by zero", "nine"]
    opened, closed = ([n.partition(" ")[2] for n in jobs.notes() if word in n] for word in ("open", "close"))
    assert opened and sorted(opened) == sorted(closed)


def test_async_hooks_are_coroutines_and_values_keep_their_types(jobs):
    run = jobs.run("Awaiting", concurrency=20)
    assert run.result == str([("NoneType", 4), ("bool", 4), ("int", 8), ("str", 4)])
    records = run.subtasks().set_index("id")
    children = records[records["name"] == "child"]
    assert children["task"].tolist() == records["task"][children["parent_id"]].tolist()
