"""Loads each day's orders from LAKE/inbox, totals them by country, and publishes that once someone agrees."""

import hmac
import os
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pandas as pd

import rayflow as rf

LAKE = Path(os.environ.get("LAKE", Path.home() / "lake"))
orders = rf.Dataset(f"{LAKE}/orders/${{YEAR}}-${{MONTH}}-${{DAY}}")
revenue = rf.Dataset(f"{LAKE}/revenue/${{YEAR}}-${{MONTH}}-${{DAY}}")
warehouse = rf.Pool("warehouse", slots=1)


@rf.step
def list_files(day: date) -> list[Path]:
    return sorted(LAKE.glob(f"inbox/{day}/*.csv"))


@rf.step(cache=True)
def parse(file: Path) -> pd.DataFrame:
    rows, salt = pd.read_csv(file, dtype={"cents": int}), rf.secret("salt").encode()
    return rows.assign(email=[hmac.digest(salt, each.encode(), "sha256").hex() for each in rows["email"]])


@rf.step
def store(day: date, pages: list[pd.DataFrame]) -> None:
    rf.check("some file has arrived", len(pages) > 0)
    rf.check("no order is negative", all((page["cents"] >= 0).all() for page in pages), warn=True)
    (folder := LAKE / f"orders/{day}").mkdir(parents=True, exist_ok=True)
    pd.concat(pages).to_parquet(folder / "orders.parquet", index=False)
    rf.report("orders", sum(map(len, pages)))


@rf.step
def total(day: date) -> None:
    totals = pd.read_parquet(LAKE / f"orders/{day}/orders.parquet").groupby("country")["cents"].sum()
    (folder := LAKE / f"revenue/{day}").mkdir(parents=True, exist_ok=True)
    totals.to_csv(folder / "revenue.csv")
    rf.report("revenue by country", totals)


@rf.step(pool=warehouse)
def upload(day: date) -> None:
    totals = pd.read_csv(LAKE / f"revenue/{day}/revenue.csv")
    with closing(sqlite3.connect(LAKE / "warehouse.db")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS revenue (day, country, cents)")
        database.execute("DELETE FROM revenue WHERE day = ?", [str(day)])
        for done, row in enumerate(totals.itertuples(index=False), 1):
            database.execute("INSERT INTO revenue VALUES (?, ?, ?)", [str(day), *row])
            rf.progress(done, len(totals))


@rf.workflow(schedule=rf.Cron("0 2 * * *"), produces=[orders.current(-1)])
def load(day: date = rf.nominal_date(-1)):
    store(day, parse.map(list_files(day)))


@rf.workflow(schedule=rf.On(orders), produces=[revenue.current()])
def mart(day: date = rf.nominal_date()):
    total(day)


@rf.workflow(schedule=rf.On(revenue, concurrency=7))
def publish(day: date = rf.nominal_date()):
    agreed = rf.approval(f"Publish the revenue of {day}?", timeout="1d")
    rf.switch(agreed, {True: lambda: upload(day), False: lambda: None})
