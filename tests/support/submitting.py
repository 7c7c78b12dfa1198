"""The steps of the way in, one at a time and with no Ray."""

from functools import partial

from rayflow.store import snapshots
from rayflow.submission.packaging import Packager
from rayflow.submission.requests import RunRequest
from rayflow.submission.resolve import Resolver


def resolver_of(store, settings):
    def connect():
        raise AssertionError("this was not meant to need Ray")

    return Resolver(store, settings, connect)


def resolved(store, settings, target, params=None, **more):
    """The spec that `rayflow run` would enqueue."""
    packager = Packager(settings, partial(snapshots.save, store.storage))
    with packager.for_run(RunRequest(target, params or {}, **more)) as submission:
        return resolver_of(store, settings).resolve_job(submission, "ada")
