"""Cron against a model that is written from the rules, and tries every day or minute."""

from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayflow.model.clock import TICK, zone
from rayflow.model.cron import CronTimes, Dialect, read_cron
from rayflow.model.errors import InputError
from rayflow.model.schedule import Crontab, Schedule
from tests.support.caps import capped, seeded

NAMES = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def length(day):
    return monthrange(day.year, day.month)[1]


def is_nearest_weekday(day, number):
    working = [n for n in range(1, length(day) + 1) if day.replace(day=n).weekday() < 5]
    return 1 <= number <= length(day) and day.day == min(working, key=lambda n: abs(n - number))


@st.composite
def spans(draw, low, high):
    """A part of a field, and its values. A range may wrap round."""
    first, last, step = draw(st.integers(low, high)), draw(st.integers(low, high)), draw(st.integers(1, high))
    ring = [*range(first, high + 1), *range(low, first)]
    span = ring[: ring.index(last) + 1]
    choices = {
        f"{first}": [first],
        f"{first}-{last}": span,
        f"{first}-{last}/{step}": span[::step],
        f"{first}/{step}": range(first, high + 1, step),
        f"*/{step}": range(low, high + 1, step),
    }
    text = draw(st.sampled_from(list(choices)))
    return text, set(choices[text])


@st.composite
def month_days(draw):
    n, (text, values) = draw(st.integers(1, 30)), draw(spans(1, 31))
    rules = {
        text: lambda day: day.day in values,
        "L": lambda day: day.day == length(day),
        f"L-{n}": lambda day: day.day == length(day) - n,
        f"{n + 1}W": lambda day: is_nearest_weekday(day, n + 1),
        "1W": lambda day: is_nearest_weekday(day, 1),
        "LW": lambda day: is_nearest_weekday(day, length(day)),
        f"L-{n}W": lambda day: is_nearest_weekday(day, length(day) - n),
    }
    return draw(st.sampled_from(list(rules.items())))


@st.composite
def weekdays(draw):
    """In Quartz's numbers."""
    n, nth, (text, values) = draw(st.integers(1, 7)), draw(st.integers(1, 5)), draw(spans(1, 7))

    def number(day):
        return day.isoweekday() % 7 + 1

    rules = {
        text: lambda day: number(day) in values,
        NAMES[n - 1].lower(): lambda day: number(day) == n,
        "L": lambda day: number(day) == 7,
        f"{n}L": lambda day: number(day) == n and day.day + 7 > length(day),
        f"{n}#{nth}": lambda day: number(day) == n and (day.day + 6) // 7 == nth,
        f"{NAMES[n - 1]}#{nth}": lambda day: number(day) == n and (day.day + 6) // 7 == nth,
    }
    return draw(st.sampled_from(list(rules.items())))


@seeded(150)
@given(st.none() | month_days(), st.none() | weekdays(), spans(1, 12), st.integers(1990, 2100))
@capped()
def test_quartz_days(in_month, in_week, months, year):
    expression = f"0 0 {in_month[0] if in_month else '?'} {months[0]} {in_week[0] if in_week else '*'}"
    rules = [rule[1] for rule in (in_month, in_week) if rule] or [lambda _: True]
    days = (date(year, 1, 1) + timedelta(days=n) for n in range(365))
    expected = [day for day in days if day.month in months[1] and any(rule(day) for rule in rules)]
    start = datetime(year, 1, 1, tzinfo=UTC)
    schedule = Schedule(
        Crontab(expression, Dialect.QUARTZ, "UTC"), start=start, end=start + timedelta(days=365)
    )
    assert [time.date() for time in schedule.nominal_times()] == expected


@seeded(150)
@given(st.integers(0, 7), st.integers(0, 7))
@capped()
def test_unix_weekdays_have_sunday_at_both_ends(first, last):
    fields = read_cron(f"0 0 * * {first}-{last}", Dialect.UNIX)
    expected = {n % 7 for n in range(first, last + 1 + 7 * (last < first))}
    assert {date(2024, 1, day).isoweekday() % 7 for day in fields.days_of(2024, 1)} == expected


CHANGES = [
    ("Europe/Berlin", "2021-03-27"), ("Europe/Berlin", "2021-10-30"), ("Australia/Lord_Howe", "2021-04-02"),
    ("Australia/Lord_Howe", "2021-10-01"), ("America/Sao_Paulo", "2017-10-14"),
    ("America/Sao_Paulo", "2018-02-16"), ("America/Havana", "2021-11-06"), ("America/Nuuk", "2024-03-29"),
    ("Antarctica/Troll", "2021-03-27"),
]  # fmt: skip


@seeded(50)
@given(spans(0, 59), st.just(("*", set(range(24)))) | spans(0, 23), st.sampled_from(CHANGES))
@capped()
def test_times_of_day_over_a_clock_change(minutes, hours, change):
    tz, start = zone(change[0]), datetime.fromisoformat(f"{change[1]}T00:00Z")
    end, minute = start + timedelta(days=3), timedelta(minutes=1)

    def wall(time):
        return time.astimezone(tz).replace(tzinfo=None)

    def named(shown):
        return shown.minute in minutes[1] and shown.hour in hours[1]

    expected, latest = [], wall(start - minute)
    for time in (start + n * minute for n in range(3 * 1440)):
        # What the clock shows for the first time, with all that it jumped over.
        news = [latest + n * minute for n in range(1, (wall(time) - latest) // minute + 1)]
        if named(wall(time)) if len(hours[1]) == 24 else any(map(named, news)):
            expected.append(time)
        latest = max(latest, wall(time))
    timetable = Crontab(f"{minutes[0]} {hours[0]} * * *", Dialect.UNIX, change[0])
    schedule = Schedule(timetable, start=start, end=end)
    assert list(schedule.nominal_times()) == expected
    assert schedule.times.count(start, end) == len(expected)
    assert all(schedule.times.last_until(b - TICK) == a for a, b in islice(pairwise(expected), 0, None, 7))


@seeded(150)
@given(
    st.lists(st.text("0123579*?/-,#LWMON²", min_size=1, max_size=4), min_size=2, max_size=2),
    st.sampled_from(Dialect),
)
@capped()
def test_any_day_fields_are_read_or_refused_clearly(days, dialect):
    try:
        fields = read_cron(f"0 0 {days[0]} * {days[1]}", dialect)
    except InputError as error:
        assert "is not a cron expression: " in str(error)
    else:
        start = datetime(2024, 1, 1, tzinfo=UTC)
        assert CronTimes(fields, UTC).first_from(start) >= start


@seeded(150)
@given(
    st.lists(st.sampled_from(["*", "1", "2-5", "*/2"]), min_size=4, max_size=7),
    st.dictionaries(
        st.integers(0, 6),
        st.text("0123569*?/-,#LWJAN@²٣ \t", max_size=5) | st.text(max_size=3) | st.just("9" * 5000),
        max_size=2,
    ),
    st.sampled_from(Dialect),
)
@capped()
def test_any_text_in_any_field_is_read_or_refused_clearly(sound, mistakes, dialect):
    try:
        fields = read_cron(" ".join(mistakes.get(n, text) for n, text in enumerate(sound)), dialect)
    except InputError as error:
        assert "is not a cron expression: " in str(error)
    else:
        start = datetime(2024, 1, 1, tzinfo=UTC)
        assert CronTimes(fields, UTC).first_from(start) >= start


@pytest.mark.parametrize(
    ("expression", "dialect", "cause"),
    [
        ("0 0 * * 0", Dialect.QUARTZ, "the day of the week must be from 1 to 7 or SUN to SAT, not '0'"),
        ("0 0 0 * * ?", Dialect.QUARTZ, "it needs five fields"),
        ("60 * * * *", Dialect.UNIX, "the minute must be from 0 to 59, not '60'"),
        ("*/0 * * * *", Dialect.UNIX, "step must be from 1"),
        ("0 0 ? * ?", Dialect.QUARTZ, "only one of the two day fields"),
        ("0 0 ? * 2#6", Dialect.QUARTZ, "must be from 1 to 5"),
    ],
)
def test_a_refusal_names_the_field_and_the_value(expression, dialect, cause):
    with pytest.raises(InputError, match=cause):
        read_cron(expression, dialect)
