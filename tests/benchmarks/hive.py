"""Times a first Hive action, which starts Spark, and the small ones after it."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.actions import write
from tests.support.hive import HiveBench, engine_in

SCRIPT = """
    DROP TABLE numbers;
    CREATE EXTERNAL TABLE numbers (n INT) LOCATION '/numbers';
    INSERT OVERWRITE DIRECTORY '/out' SELECT n % 10, count(*) FROM numbers GROUP BY n % 10
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=7)
    actions = parser.parse_args().actions
    with tempfile.TemporaryDirectory() as folder, engine_in(Path(folder)) as engine:
        bench, seconds = HiveBench(engine / "bench", engine), []
        write(bench.lake / "numbers/a", "".join(f"{n}\n" for n in range(1000)))
        for _ in range(actions):
            began = time.perf_counter()
            bench.rows(SCRIPT)
            seconds.append(time.perf_counter() - began)
        assert len((bench.lake / "out/000000_0").read_text().splitlines()) == 10
    print(
        f"first {seconds[0]:.1f} s, second {seconds[1]:.1f} s, later {statistics.median(seconds[2:]):.1f} s"
    )


if __name__ == "__main__":
    main()
