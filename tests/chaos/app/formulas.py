"""What the steps of `data.py` work out. The audit works it out again."""

import hashlib

ROWS, ITEMS = 200, 12


def rate_of(number):
    """What the input file holds during that run. Most runs find it as the last one did."""
    return str(number // 3)


def items_of(number):
    """Most were the last run's too."""
    return list(range(2 * number, 2 * number + ITEMS))


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def expected(number):
    return {
        "price": digest("price", rate_of(number)),
        "weights": [digest("weight", item) for item in items_of(number)],
        "rows": [digest("row", number, row) for row in range(ROWS)],
    }
