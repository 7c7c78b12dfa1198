from rayflow.engine.fair_turns import Waiting, admit, choose

BULK, OTHER, BACKFILL = ("bulk", 0), ("other", 0), ("bulk", 4000)


def tasks(lane, count, size=1):
    return [Waiting((f"{lane[0]}{lane[1]}-{n}", "a"), lane, size) for n in range(count)]


def runs_of(chosen):
    return sorted(run for (run, _), count in chosen.items() for _ in range(count))


def test_one_app_gets_the_whole_backlog_and_no_more():
    assert admit({BULK: 200}, {}, 32) == {BULK: 32}
    assert admit({BULK: 200}, {BULK: 32}, 32) == {}


def test_a_full_backlog_keeps_no_other_lane_out():
    assert admit({BACKFILL: 168, OTHER: 1, BULK: 1}, {BACKFILL: 32}, 32) == {OTHER: 1, BULK: 1}
    assert admit({BULK: 168, OTHER: 500}, {BULK: 32}, 32) == {OTHER: 16}


def test_room_that_is_left_goes_to_the_better_rank():
    assert admit({BACKFILL: 99, BULK: 99, OTHER: 1}, {}, 30) == {BACKFILL: 10, BULK: 19, OTHER: 1}


def test_nothing_is_deferred_within_one_lane_or_when_all_fits():
    assert choose(tasks(BULK, 50), 0, {}, {}) is None
    assert choose(tasks(BULK, 2) + tasks(OTHER, 2), 4, {}, {}) is None


def test_on_a_full_cluster_only_the_app_that_uses_least_waits_in_ray():
    assert runs_of(choose(tasks(BULK, 50) + tasks(OTHER, 9), 0, {"bulk": 2}, {})) == ["other0-0"]


def test_apps_that_use_the_same_alternate():
    waiting = tasks(BULK, 5) + tasks(OTHER, 5)
    assert runs_of(choose(waiting, 1, {}, {"bulk": 2, "other": 1})) == ["other0-0"]
    assert runs_of(choose(waiting, 1, {}, {"bulk": 2, "other": 3})) == ["bulk0-0"]


def test_free_room_is_shared_and_a_fan_out_counts_batch_by_batch():
    waiting = [Waiting(("map", "a"), BULK, 1, count=16), *tasks(OTHER, 9)]
    assert runs_of(choose(waiting, 4, {}, {})) == ["map", "map", "other0-0", "other0-1"]


def test_rank_beats_use():
    assert runs_of(choose(tasks(("idle", 4000), 3) + tasks(BULK, 1), 0, {"bulk": 9}, {})) == ["bulk0-0"]
