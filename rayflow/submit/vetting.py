"""What a worker checks of uploaded Python, so that no version serves whose every run would be refused."""

import inspect
from functools import partial
from pathlib import Path
from typing import Any

from rayflow.authoring import arguments
from rayflow.authoring.workflows import as_workflow
from rayflow.model.errors import InputError, did_you_mean
from rayflow.store.storage import Storage
from rayflow.submit import load_in_worker, targets


def describe(
    root: Path,
    storage: Storage,
    target: str,
    options: dict[str, Any],
    timing: dict[str, Any],
    params: dict[str, Any],
    declares: list[str],
) -> Any:
    """A `Manifest`. Parameters may be missing, since triggers can bring them."""
    manifest = load_in_worker.describe(root, storage, target, options, timing)
    thing, _ = targets.load_python(target, folder=root)
    if not (flow := as_workflow(thing)):
        targets.check_job(thing, options)
        return manifest
    for name in options:
        raise InputError(f"the option {name} is for a processor; a workflow sets it in @rf.step(...)")
    named, declared = manifest["parameters"], inspect.signature(flow.function).parameters.values()
    if not any(each.kind is each.VAR_KEYWORD for each in declared):
        for name in (each for each in declares if each not in named):
            raise InputError(
                f"--declare: {flow.__name__} has no parameter {name!r}{did_you_mean(name, named)}"
            )
    by_name = (each.name for each in declared if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY))
    lenient: Any = partial(flow.function, **{name: None for name in by_name if name not in params})
    lenient.__name__ = flow.__name__
    arguments.bind(lenient, params)
    return manifest
