"""The table and the report. `folder` is a path, or a URI such as s3://bucket/nightly."""

import math

import fsspec

# Every line is as long as the next, so a page of orders is a range of bytes on any store.
LINE = b"%09d,%d,%04d,%05d\n"
LINE_BYTES = len(LINE % (0, 0, 0, 0))


def make(folder: str, rows: int) -> dict[str, str | int]:
    """Columns: id, quantity, price and total, in cents. One total in 9,973 is wrong."""
    table = fsspec.open(f"{folder}/orders.csv", "wb")
    with table as file:
        for first in range(0, rows, 100_000):
            file.write(b"".join(map(_order, range(first, min(first + 100_000, rows)))))
    print(f"wrote {rows:,} orders")
    return {"rows": rows, "table": table.full_name}


def _order(number: int) -> bytes:
    quantity, price = number % 9 + 1, number * 37 % 9000 + 100
    return LINE % (number, quantity, price, quantity * price + (number % 9973 == 9972))


def plan_scan(rows: int, pages: int, share: float = 1.0) -> dict[str, int]:
    """Splits the newest `share` of the orders into at most `pages` pages."""
    wanted = math.ceil(rows * share)
    return {"first": rows - wanted, "page": max(1, math.ceil(wanted / pages))}


def report(folder: str, orders: int, revenue: str, finding: str) -> dict[str, str]:
    text = f"Orders: {orders:,}\nRevenue: {revenue}\nChecked: {finding}\n"
    target = fsspec.open(f"{folder}/report.txt", "w")
    with target as file:
        file.write(text)
    print(text, end="")
    return {"report": target.full_name}
