"""Records a gateway at work, and then goes back to the disk as each power cut would have left it."""

import shutil
from contextlib import closing, contextmanager
from pathlib import Path

from rayflow.api.running import Connection
from rayflow.client.local import LocalClient
from rayflow.settings import Settings
from tests.power_cut.disk import Disk
from tests.support.gateway import LAKE, Gateway
from tests.support.runs import lines_of
from tests.support.waiting import until

RESULTS = {"make": 2850, "Tree": str(sum(range(100, 400))), "release": True, "tidy": None}
"""What each run must end with. One more, "doomed", is killed."""
OUTPUTS = {
    ("make", "publish"): {"squares/_SUCCESS": ""},
    ("make", None): {"totals/2021-01-05/_SUCCESS": "", "totals/2021-01-05/total": "2850"},
    ("tidy", "move"): {"kept/part": "rows\n", "kept/_SUCCESS": "", "new": None},
}
"""The files that an action's success, or a whole run's, stands for."""


class Trial:
    def __init__(self, folder):
        self.apps = shutil.copytree(Path(__file__).with_name("apps"), folder / "apps")
        self.notes, self.root = folder / "notes", folder / "disk"
        self.home, self.lake = self.root / "state/home", self.root / "data/lake"

    @contextmanager
    def gateway(self, env=None):
        env = {"NOTES": str(self.notes), "LAKE": str(self.lake), **(env or {})}
        self.lake.mkdir(parents=True, exist_ok=True)
        gateway = Gateway(self.home, f"--mount={LAKE}={self.lake}", env=env).start()
        try:
            yield gateway
        finally:
            gateway.stop()

    def record(self):
        """Returns the cuts. Each acknowledgement is a run's id with a status that it must end in."""
        self.root.mkdir()
        disk = Disk(self.root)
        with disk.recording() as env, self.gateway(env) as gateway:

            def command(*words):
                return gateway.cli_json(*words, cwd=self.apps)

            command("deploy", "jobs.py:release")
            for words in (
                ["jobs.py:make", "--nominal-time=2021-01-05", "-Ddb_password=made-up-password"],
                ["jobs.py:Tree"],
                ["tidy", f"-Dnotes={self.notes}"],
            ):
                disk.acknowledge(("submitted", command("submit", *words)["id"]))
            [question] = until(lambda: gateway.http.get("/api/v1/approvals").json(), seconds=300)
            command("approve", question["run_id"])
            disk.acknowledge(("approved", question["run_id"]))
            doomed = command("submit", "jobs.py:release")["id"]
            command("kill", doomed)
            disk.acknowledge(("killed", doomed))
            ends = [each["status"] for each in self._settle(gateway, disk.cuts[-1])]
        assert sorted(ends) == ["KILLED", *["SUCCEEDED"] * 4]
        return disk.cuts

    def check_it_opens(self, cut):
        """All that the database names can be read. Returns the work that it has as done."""
        cut.restore(self.root)
        done = set()
        with closing(LocalClient(Settings(home=self.home))) as client:
            runs = {run.id: run for run in Connection(client).runs()}
            assert {run_id for _, run_id in cut.acknowledged} <= set(runs)
            for run in runs.values():
                view = client.describe(run.id)
                if "slots" in view:
                    continue
                run.logs(), run.reports()
                actions = {each["name"] for each in view["actions"] if each["status"] == "OK"}
                done |= actions
                subtasks = run.subtasks("SUCCEEDED")
                assert len(subtasks) == view["subtasks"]["succeeded"]
                if run.name == "Tree":
                    done |= set(subtasks["task"].where(subtasks["id"] != 0, "root"))
                if run.status == "SUCCEEDED":
                    actions.add(None)
                    assert run.result == RESULTS[run.name]
                for action in actions:
                    for name, text in OUTPUTS.get((run.name, action), {}).items():
                        path = self.lake / name
                        assert not path.exists() if text is None else path.read_text() == text, name
        return done

    def check_it_resumes(self, cut):
        """A new gateway finishes each run with the right result, and repeats no recorded work."""
        done = self.check_it_opens(cut)
        cut.restore(self.root)
        self.notes.write_text("")
        with self.gateway() as gateway:
            runs = self._settle(gateway, cut)
        assert not done & set(lines_of(self.notes))
        killed = {run_id for what, run_id in cut.acknowledged if what == "killed"}
        with closing(LocalClient(Settings(home=self.home))) as client:
            for run in (Connection(client).get_run(each["id"]) for each in runs):
                # A kill can have been stored before it was acknowledged.
                if run.id in killed or (run.name, run.status) == ("release", "KILLED"):
                    assert run.status == "KILLED"
                else:
                    assert (run.status, run.result) == ("SUCCEEDED", RESULTS[run.name]), run.error

    def _settle(self, gateway, cut):
        """Waits for every run's end, and answers each question that has had no answer or kill."""
        settled = {run_id for what, run_id in cut.acknowledged if what != "submitted"}

        runs = []

        def ended():
            for question in gateway.http.get("/api/v1/approvals").json():
                if question["run_id"] not in settled:
                    gateway.cli("approve", question["run_id"])
            runs[:] = [each for each in gateway.http.get("/api/v1/runs").json() if each["id"].endswith("-W")]
            states = {each["name"]: each["status"] for each in runs}
            is_followed = states.get("make") != "SUCCEEDED" or "release" in states
            return is_followed and all(each["ended_at"] for each in runs)

        try:
            until(ended, "every run to end", seconds=90)
        except AssertionError as error:
            error.add_note(f"{[gateway.run(each['id']) for each in runs]}\n{gateway.log.read_text()}")
            raise
        return runs
