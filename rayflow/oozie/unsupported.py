"""Oozie features that rayflow does not have.

One that could change a result is refused. One that only tunes Hadoop gets a warning from `validate`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from rayflow.model.element import Element
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.streaming import needs_hadoop_for

UNKNOWN_CREDENTIAL = "unknown-credential"
"""The tag that stands in an action's body for a `cred` that `<credentials>` lacks."""

_LAUNCHER_CLASS = "oozie.launcher.action.main.class"
_USUAL_LAUNCHERS = {
    "distcp": "DistcpMain",
    "git": "GitMain",
    "hive": "HiveMain",
    "hive2": "Hive2Main",
    "java": "JavaMain",
    "map-reduce": "MapReduceMain StreamingMain PipesMain",
    "pig": "PigMain",
    "shell": "ShellMain",
    "spark": "SparkMain",
    "sqoop": "SqoopMain",
}
_REFUSED_JOB_PROPERTIES = {
    "oozie.suspend.on.nodes": "no run stops before a node by itself; wait there with an <external> action",
    "oozie.default.configuration.path": "give that file with --config, or copy it into config-default.xml",
}
_TUNES_A_LAUNCHER = re.compile(
    r"oozie\.launcher\.(?!.*(env|opts|libpath|main\.class|cache\.(files|archives))$).+"
    r"|oozie\.action\.sharelib\..+|oozie\.use\.system\.libpath|oozie\.wf\.action\.(max\.retries|retry\.interval)"
    r"|oozie\.action\.(external\.stats\.write|max\.output\.data|keep\.action\.dir|ship\.launcher\.jar)"
    r"|oozie\.\w+\.log\.level|oozie\.action\.\w*\.?rootlogger\.log\.level"
)
_TUNES_A_JOB = re.compile(r"(mapred|mapreduce|yarn)\..*(queue|priority|memory|vcores|opts|speculative|acl).*")
_TUNES_A_FILESYSTEM = re.compile(r"d?fs\..+")
_READ_BY_FILE_ACTIONS = re.compile(
    r"fs\.permissions\.umask-mode|fs\.s3a\..*(endpoint|acl\.default|encryption.*)"
)


def unknown_credential(body: Element) -> str:
    """The action's `cred` that is not defined, or "". Only actions with a launcher read `cred`."""
    return body.value(UNKNOWN_CREDENTIAL) if body.tag in _USUAL_LAUNCHERS else ""


def unsupported_launcher(body: Element) -> str | None:
    """An error message if the action names a custom launcher class. Unevaluated EL is skipped."""
    if body.tag not in _USUAL_LAUNCHERS:
        return None
    given = body.properties().get(_LAUNCHER_CLASS, "")
    usual = [f"org.apache.oozie.action.hadoop.{name}" for name in _USUAL_LAUNCHERS[body.tag].split()]
    if given and given not in usual and "${" not in given:
        return (
            f"{_LAUNCHER_CLASS} is {given}, which only Oozie's launcher can run; "
            f"remove it to run the usual {body.tag} action, or call the class from a <java> action"
        )
    return None


def check_job_properties(properties: Mapping[str, str], diagnostics: Diagnostics) -> None:
    for name, remedy in _REFUSED_JOB_PROPERTIES.items():
        if properties.get(name, "").strip():
            diagnostics.error(None, f"the property {name} is not supported: {remedy}")


def without_effect(bodies: Iterable[Element], properties: Mapping[str, str]) -> list[str]:
    """Lists the settings that change nothing here. `bodies` must include what they inherit."""
    names = [name for name in properties if _TUNES_A_LAUNCHER.fullmatch(name)]
    return sorted({*names, *(name for body in bodies for name in _without_effect_in(body))})


def _without_effect_in(body: Element) -> Iterator[str]:
    patterns = [_TUNES_A_LAUNCHER] if body.tag in _USUAL_LAUNCHERS else []
    if body.tag == "distcp" or (body.find("streaming") and not needs_hadoop_for(body)):
        patterns += [_TUNES_A_JOB, _TUNES_A_FILESYSTEM]
    elif body.tag == "fs":
        patterns.append(_TUNES_A_FILESYSTEM)
    ignored = (name for name in body.properties() if any(each.fullmatch(name) for each in patterns))
    yield from (name for name in ignored if not _READ_BY_FILE_ACTIONS.fullmatch(name))
    if body.tag == "distcp" and body.value("java-opts"):
        yield "<java-opts> of <distcp>"
