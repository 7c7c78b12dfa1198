"""Any edit of a coordinator, its datasets or a bundle, and any `coord:` call: a plan or a clear error."""

from contextlib import suppress

from hypothesis import example, given
from hypothesis import strategies as st

from rayflow.files.filesystem import Files
from rayflow.model.errors import InputError
from rayflow.oozie.apps import locate
from rayflow.oozie.coordinator.functions import ACTION_SIGNATURES, anywhere
from rayflow.oozie.coordinator.instances import INSTANCE_SIGNATURES
from rayflow.oozie.coordinator.loading import load_bundle, load_coordinator, load_members
from rayflow.oozie.coordinator.slots import plan
from rayflow.oozie.validate import validate
from tests.support.caps import capped, seeded
from tests.support.coordinators import T, bundle_xml, coordinator_xml, dataset_xml, event_xml, load
from tests.support.edits import edited_xml
from tests.support.workflows import write

NOW = T("2021-01-10T00:00Z")
DATASETS = f"<datasets>{dataset_xml('shared', '/s/${YEAR}${DAY}', frequency='${coord:days(1)}')}</datasets>"
COORDINATOR = coordinator_xml(
    "<controls><timeout>10</timeout><concurrency>2</concurrency><execution>FIFO</execution>"
    "<throttle>3</throttle></controls>"
    f"<datasets><include>datasets.xml</include>{dataset_xml('own', '/o/${HOUR}', flag='done')}</datasets>"
    f"<input-events>{event_xml('a', 'own', '${coord:current(-2)}', '${coord:current(0)}')}"
    f"{event_xml('b', 'shared', '${coord:latest(0)}')}</input-events>"
    '<input-logic><or name="either"><data-in dataset="a" min="1" wait="5"/><data-in dataset="b"/></or>'
    "</input-logic>"
    f"<output-events>{event_xml('out', 'own', '${coord:current(1)}', tag='data-out')}</output-events>",
    configuration={"in": "${coord:dataIn('either')}", "out": "${coord:dataOut('out')}"},
    after_workflow="<sla:info><sla:nominal-time>${coord:nominalTime()}</sla:nominal-time>"
    "<sla:should-end>${2 * HOURS}</sla:should-end></sla:info>",
)
BUNDLE = bundle_xml(
    {"one": {"n": "1"}, "two": {"n": "${n}"}},
    controls="<controls><kick-off-time>2021-01-01T00:00Z</kick-off-time></controls>",
)
SOUND = {"coordinator.xml": COORDINATOR, "datasets.xml": DATASETS, "bundle.xml": BUNDLE}
TIMES = ["2021-01-10T00:00Z", "0001-01-01T00:00Z", "9999-12-31T23:59Z", "2021-02-30T00:00Z"]
NUMBERS = ["0", "1", "-1", "24", "3000000", "-3000000", "9223372036854775807", "-9223372036854775807"]
WORDS = st.sampled_from([
    *TIMES, *NUMBERS, "", " ", "a", "own", "shared", ".", "datasets.xml", "bundle.xml", "1e999", "9" * 5000,
    "Europe/Berlin", "Europe", "GMT+99", "0 0 30 2 *", "* * * * *", "${", "${n}", "${unset}", "${YEAR}",
    "${coord:months(99999999)}", "${coord:endOfWeeks(1)}", "${coord:future(0, 3)}", "${coord:current(9)}",
])  # fmt: skip


def plans_of(folder, name):
    files, staging = Files({}), folder / "staging"
    app = locate(str(folder / name), {"n": "2"}, files, staging=staging)
    if name == "bundle.xml":
        loaded = [each for _, each in load_members(app, load_bundle(app)[0], files, staging)[0]]
    else:
        loaded = [load_coordinator(app, files)[0]]
    return [plan(each, now=NOW, limit=2) for each in loaded]


def test_the_sound_definitions_are_sound(tmp_path):
    write(tmp_path, SOUND)
    assert [slots[0]["properties"]["out"] for slots in plans_of(tmp_path, "bundle.xml")] == ["/o/01"] * 2


@seeded(80)
@given(st.one_of(st.tuples(st.just(name), edited_xml(xml, WORDS)) for name, xml in SOUND.items()))
@capped()
def test_any_edit(tmp_path, edit):
    name, xml = edit
    write(tmp_path, {**SOUND, name: xml})
    top = "bundle.xml" if name == "bundle.xml" else "coordinator.xml"
    assert validate([tmp_path / top])
    with suppress(InputError):
        assert plans_of(tmp_path, top)


TEXTS = [*TIMES, "", "DAY", "MONTH", "YEAR", "MINUTE", "Asia/Tokyo", "America/Adak", "yyyy-ww", "true", "a"]
ARGUMENTS = {int: st.sampled_from(NUMBERS), str: st.sampled_from(TEXTS).map(repr)}


def calls(functions):
    return st.one_of(
        st.tuples(*(ARGUMENTS[kind] for kind in function.takes)).map(
            lambda arguments, name=name: f"${{{name}({', '.join(arguments)})}}"
        )
        for name, function in functions.items()
        if name.startswith("coord:")
    )


NAMING = calls(INSTANCE_SIGNATURES)


@seeded(100)
@given(
    st.tuples(NAMING) | st.tuples(NAMING, NAMING | st.just("${coord:current(0)}")),
    st.sampled_from(["60", "${coord:days(1)}", "${coord:endOfMonths(1)}"]),
)
@example(("${coord:latest(-9223372036854775807)}",), "60")
@capped()
def test_any_instance(tmp_path, instances, frequency):
    dataset = dataset_xml("d", "/d/${DAY}", frequency=frequency, zone="Europe/Berlin")
    body = f"<datasets>{dataset}</datasets><input-events>{event_xml('a', 'd', *instances)}</input-events>"
    with suppress(InputError):
        assert plan(load(tmp_path, coordinator_xml(body)), now=NOW, limit=1)


@seeded(60)
@given(calls({**anywhere({}), **ACTION_SIGNATURES}))
@capped()
def test_any_call_in_an_action(tmp_path, call):
    with suppress(InputError):
        [slot] = plan(load(tmp_path, coordinator_xml(configuration={"p": call})), now=NOW, limit=1)
        assert isinstance(slot["properties"]["p"], str)
