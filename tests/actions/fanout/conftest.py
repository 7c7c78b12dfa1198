from pathlib import Path

import pytest

import rayflow as rf
from tests.support.runs import lines_of

JOBS = Path(__file__).with_name("jobs.py")


class Jobs:
    """Runs the classes of jobs.py, and reads the notes that they leave."""

    def __init__(self, folder):
        self.folder, self.started = folder, []

    def submit(self, name, params=None, **options):
        self.started.append(rf.submit(f"{JOBS}:{name}", {"folder": self.folder, **(params or {})}, **options))
        return self.started[-1]

    def run(self, name, params=None, *, ends="SUCCEEDED", **options):
        run = self.submit(name, params, **options).wait()
        assert run.status == ends, f"{run.error}\n{run.logs()}"
        return run

    def notes(self, file="notes"):
        return lines_of(self.folder / file)

    def touch(self, name):
        (self.folder / name).touch()

    @staticmethod
    def counts(run):
        return {name: n for name, n in run._client.describe(run.id)["subtasks"].items() if n}


@pytest.fixture
def jobs(tmp_path):
    yield (jobs := Jobs(tmp_path))
    for run in jobs.started:
        if not run.status.ended:
            run.kill().wait()
