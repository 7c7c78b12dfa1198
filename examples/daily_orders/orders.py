"""The business logic. Each day of the table is a folder of CSV pages, in the folder that LAKE names.

`python orders.py` fills the lake with the last nine days, and spoils three of yesterday's pages.
"""

import os
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd

import rayflow as rf

LAKE = os.environ.get("LAKE", str(Path.home() / "lake"))
SMALL_BYTES = 10_000


def folder_of(day: date) -> Path:
    return Path(LAKE, f"orders/{day:%Y/%m/%d}")


@rf.step
def is_small(day: date) -> bool:
    return sum(page.stat().st_size for page in folder_of(day).iterdir()) < SMALL_BYTES


@rf.step
def list_pages(day: date) -> list[str]:
    return sorted(page.name for page in folder_of(day).glob("*.csv"))


@rf.step(retries=1, timeout="5m")
def total_page(day: date, page: str) -> pd.DataFrame:
    rows = pd.read_csv(folder_of(day) / page, dtype={"cents": int})
    return rows.groupby("country", as_index=False)[["cents"]].sum()


@rf.step
def combine(totals: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(totals).groupby("country", as_index=False).sum()


@rf.step
def total_day(day: date) -> pd.DataFrame:
    return combine(total_page(day, page) for page in list_pages(day))


@rf.step
def publish(day: date, totals: pd.DataFrame) -> int:
    Path(LAKE, "totals").mkdir(exist_ok=True)
    totals.to_csv(Path(LAKE, f"totals/{day}.csv"), index=False)
    return int(totals["cents"].sum())


def write_day(day: date, pages: int, spoilt: Iterable[int] = ()) -> None:
    folder_of(day).mkdir(parents=True, exist_ok=True)
    for page in range(pages):
        cents = "unknown" if page in spoilt else 250
        Path(folder_of(day), f"page-{page:02}.csv").write_text(
            "country,cents\n" + f"fr,100\nus,{cents}\n" * 100
        )
    Path(folder_of(day), "_SUCCESS").touch()


if __name__ == "__main__":
    today = datetime.now(ZoneInfo("America/New_York")).date()
    for age in range(1, 10):
        write_day(today - timedelta(age), pages=12 if age % 2 else 2, spoilt=(3, 5, 8) if age == 1 else ())
