from datetime import date

import rayflow as rf

totals = rf.Dataset("viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}")


@rf.step(cache=True)
def double(number):
    return 2 * number


@rf.step
def add(numbers):
    rf.report("total", sum(numbers))
    rf.report("notes", "All **there**")
    rf.check("is large", sum(numbers) > 100, warn=True)


@rf.workflow(produces=[totals.current()])
def make():
    add(double.map(range(4)))


@rf.workflow(schedule=rf.On(totals))
def release(day: date = rf.nominal_date()):
    return rf.approval(f"Publish {day}?")
