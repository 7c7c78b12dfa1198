"""A pipeline with a cached step, a cached map, a `batch` map, an approval and a dataset, and its consumer."""

import json
import os
import time
from datetime import date
from pathlib import Path

import pyarrow as pa
from formulas import ROWS, digest, items_of
from witness import execute, note, slot_of_pool

import rayflow as rf

FOLDER = Path(os.environ["CHAOS_FOLDER"])
PATIENT = {"retries": 100, "retry_delay": "1s"}
days = rf.Dataset(f"{FOLDER}/lake/${{YEAR}}-${{MONTH}}-${{DAY}}", name="days")


@rf.step(cache=True, **PATIENT)
def price(rate: Path) -> pa.Table:
    return pa.table({"price": [digest("price", rate.read_text())]})


@rf.step(**PATIENT)
def items(number: int) -> list[int]:
    return items_of(number)


@rf.step(cache=True, **PATIENT)
def weigh(item: int) -> str:
    return digest("weight", item)


@rf.step(**PATIENT)
def table(number: int) -> pa.Table:
    return pa.table({"number": [number] * ROWS, "row": list(range(ROWS))})


@rf.step(batch=10, pool="chaos", **PATIENT)
def convert(rows: pa.Table) -> list[str]:
    number, ids = rows["number"][0].as_py(), rows["row"].to_pylist()
    began = execute(FOLDER, f"data-{number}", *(f"row-{row}" for row in ids))
    with slot_of_pool(FOLDER, f"data-{number} row-{ids[0]}"):
        time.sleep(0.2)
    return [f"row-{row} {began} {digest('row', number, row)}" for row in ids]


@rf.step(**PATIENT)
def gather(number: int, prices: pa.Table, weights: list[str], rows: list[str]) -> str:
    values = [each.split()[2] for each in rows]
    given = {"price": prices["price"][0].as_py(), "weights": weights, "rows": values}
    note(FOLDER, "values", json.dumps([number, given]))
    execute(FOLDER, f"data-{number}", "gather")
    return f"Publish {number}?"


@rf.step(**PATIENT)
def publish(number: int) -> None:
    execute(FOLDER, f"data-{number}", "publish")


@rf.workflow(produces=[days.current()])
def data(number: int = 0):
    prices, weights, rows = price(FOLDER / "rate"), weigh.map(items(number)), convert.map(table(number))
    agreed = rf.approval(gather(number, prices, weights, rows))
    rf.switch(agreed, {True: lambda: publish(number), False: lambda: None})


@rf.step(**PATIENT)
def read(day: date) -> None:
    note(FOLDER, "consumed", f"{day} {rf.key()}")


@rf.workflow(schedule=rf.On(days, start="2020-01-01"))
def consumer(day: date = rf.nominal_date()):
    read(day)
