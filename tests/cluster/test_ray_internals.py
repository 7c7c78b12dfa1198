"""What happens when a version of Ray lacks one of the internals that rayflow uses."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import rayflow
from rayflow.cluster import ray_internals
from rayflow.model.errors import RayflowError


def test_no_other_module_names_an_internal_of_ray():
    sources = {path.name: path.read_text() for path in Path(rayflow.__file__).parent.rglob("*.py")}
    private = re.compile(r"\bray\._[a-z]|_raylet\b|global_worker|core_worker")
    assert [name for name, text in sources.items() if private.search(text)] == ["ray_internals.py"]


def ray_with(monkeypatch, **names):
    monkeypatch.setattr(ray_internals, "_module", lambda _: SimpleNamespace(**names))


def test_a_private_ray_does_not_start_unless_it_stays_on_loopback_and_silent(monkeypatch):
    ray_with(monkeypatch, get_node_ip_address=lambda: "192.0.2.7", Node=SimpleNamespace())
    with pytest.raises(RayflowError, match=r"cannot keep a private cluster on loopback.*192\.0\.2\.7"):
        ray_internals.check_loopback()
    with pytest.raises(RayflowError, match=r"from calling out.*start_api_server"):
        ray_internals.silence_helpers()


def test_what_only_saves_time_is_skipped(monkeypatch):
    ray_with(monkeypatch, Node=(node := SimpleNamespace(start_api_server=None)))
    ray_internals.silence_helpers(), ray_internals.use_own_worker_script()
    assert list(vars(node)) == ["start_api_server"] and node.start_api_server() is None
    assert (ray_internals.other_versions("head:6379"), ray_internals.error_output_of(1)) == (None, "")
