"""Which instances a run produces."""

from datetime import date

import pytest

import rayflow as rf
from rayflow.model.errors import InputError
from tests.support.coordinators import T

ORDERS = rf.Dataset("/lake/orders/${YEAR}/${MONTH}/${DAY}")
YESTERDAY, LAST_WEEK, NOW = rf.nominal_date(-1), rf.nominal_date(-7), rf.nominal_time()


@rf.workflow(schedule=rf.Cron("0 2 * * *", tz="Asia/Tokyo"), produces=[ORDERS.current(-1)])
def load(day=YESTERDAY, since=LAST_WEEK, at=NOW): ...


def produced(**given):
    return [each.label for each in load._outputs(T("2021-01-09T17:00Z"), None, given)]


@pytest.mark.parametrize(
    ("given", "label"),
    [
        ({}, "2021-01-09"),
        ({"since": date(2020, 1, 1)}, "2021-01-09"),
        ({"day": date(2020, 2, 29)}, "2020-02-29"),
        ({"day": "2020-02-29"}, "2020-02-29"),
        ({"at": T("2020-02-29T17:00Z")}, "2020-02-29"),
    ],
)
def test_the_instance_follows_the_parameter_that_names_it(given, label):
    assert produced(**given) == [label]


def test_parameters_that_name_different_instances_are_refused():
    with pytest.raises(InputError, match="day and at disagree"):
        produced(day=date(2020, 1, 1), at=T("2021-01-01"))
