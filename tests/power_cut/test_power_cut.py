import shutil
import subprocess
import sys

import pytest

from tests.power_cut.disk import Disk
from tests.power_cut.run import Trial

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc"
)


def test_a_cut_has_what_was_synced_and_no_more(tmp_path):
    (root := tmp_path / "disk").mkdir()
    disk = Disk(root)
    script = (
        "echo a > whole; echo b > unsynced; sync whole .; echo c >> whole; echo d > unnamed; sync unnamed"
    )
    with disk.recording() as env:
        subprocess.run(["/bin/sh", "-c", script], cwd=root, env=env, check=True)
        disk.acknowledge("written")
    left = []
    for cut in disk.cuts:
        cut.restore(root)
        left.append({path.name: path.read_text() for path in root.iterdir()})
    assert left == [{"whole": "a\n", "unsynced": ""}, {"whole": "a\n", "unsynced": "", "unnamed": "d\n"}]


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_after_any_commit_the_store_opens_and_its_runs_resume(tmp_path):
    trial = Trial(tmp_path)
    cuts = trial.record()
    done = [len(trial.check_it_opens(cut)) for cut in cuts]
    assert done[0] == 0 and done[-1] > 300
    half_done = next(number for number, count in enumerate(done) if count > 3)
    for cut in cuts[half_done : half_done + 2]:
        trial.check_it_resumes(cut)
