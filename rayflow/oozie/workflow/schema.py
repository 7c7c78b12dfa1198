"""What a workflow and each type of action may hold: everything that any schema version allows."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points

from rayflow.model.element import Element
from rayflow.model.errors import did_you_mean
from rayflow.model.options import JOB_OPTIONS, POLICY_OPTIONS
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.xml_schema import COMMON, ElementRule, Schema, check_element

VERSIONS = ("0.1", "0.2", "0.2.5", "0.3", "0.4", "0.4.5", "0.5", "1.0")
OWN_NAMESPACE = "uri:rayflow:action:1.0"
OWN_KINDS = ("python", "processor", "external")
NODE_TAGS = ("action", "decision", "fork", "join", "kill", "end")

LAUNCHER_PROPERTIES = {
    "memory.mb": "oozie.launcher.memory.mb",
    "vcores": "oozie.launcher.vcores",
    "java-opts": "oozie.launcher.javaopts",
    "env": "oozie.launcher.env",
    "queue": "oozie.launcher.queue",
    "sharelib": "oozie.launcher.sharelib",
    "view-acl": "oozie.launcher.view.acl",
    "modify-acl": "oozie.launcher.modify.acl",
}

_CLUSTER = "job-tracker|resource-manager? name-node?"
_SETTINGS = "launcher? job-xml* configuration?"
_JOB = f"{_CLUSTER} prepare? {_SETTINGS}"
_FILES = "file* archive*"
_SHARED: Schema = {**COMMON, "launcher": ElementRule("|".join(LAUNCHER_PROPERTIES) + "*")}

_WORKFLOW: Schema = {
    **_SHARED,
    "workflow-app": ElementRule(
        "parameters? global? credentials? start action|decision|fork|join|kill* end info?", "name"
    ),
    "global": ElementRule(f"{_CLUSTER} {_SETTINGS}"),
    "credentials": ElementRule("credential*"),
    "credential": ElementRule("property*", "name type"),
    "start": ElementRule(attributes="to"),
    "action": ElementRule("ok error info?", "name cred? retry-max? retry-interval? retry-policy?", open=True),
    "ok": ElementRule(attributes="to"),
    "error": ElementRule(attributes="to"),
    "decision": ElementRule("switch", "name"),
    "switch": ElementRule("case+ default"),
    "case": ElementRule(attributes="to"),
    "default": ElementRule(attributes="to"),
    "fork": ElementRule("path+", "name"),
    "path": ElementRule(attributes="start"),
    "join": ElementRule(attributes="name to"),
    "kill": ElementRule("message", "name"),
    "end": ElementRule(attributes="name"),
}


def _own(children: str, *options: Iterable[str]) -> ElementRule:
    names = [f"{name.replace('_', '-')}?" for table in options for name in table]
    return ElementRule(f"{children} param* {' '.join(names)}", ordered=False)


_KINDS: Schema = {
    "shell": ElementRule(f"{_JOB} exec argument* env-var* {_FILES} capture-output?"),
    "java": ElementRule(f"{_JOB} main-class java-opts? java-opt* arg* {_FILES} capture-output?"),
    "map-reduce": ElementRule(f"{_CLUSTER} prepare? streaming|pipes? {_SETTINGS} config-class? {_FILES}"),
    "pig": ElementRule(f"{_JOB} script param* argument* {_FILES}"),
    "hive": ElementRule(f"{_JOB} script|query param* argument* {_FILES}"),
    "hive2": ElementRule(f"{_JOB} jdbc-url password? script|query param* argument* {_FILES}"),
    "sqoop": ElementRule(f"{_JOB} command|arg+ {_FILES}"),
    "spark": ElementRule(f"{_JOB} master mode? name class? jar spark-opts? arg* {_FILES}"),
    "distcp": ElementRule(f"{_JOB} java-opts? arg*"),
    "git": ElementRule(f"{_CLUSTER} prepare? git-uri branch? key-path? destination-uri configuration?"),
    "fs": ElementRule("name-node? job-xml* configuration? delete|mkdir|move|chmod|touchz|chgrp|setrep*"),
    "sub-workflow": ElementRule("app-path propagate-configuration? configuration?"),
    "email": ElementRule("to cc? bcc? subject body content_type? attachment?"),
    "ssh": ElementRule("host command args|arg* capture-output?"),
    "python": _own("function", POLICY_OPTIONS),
    "processor": _own("class", POLICY_OPTIONS, JOB_OPTIONS),
    "external": _own("start poll? cancel? interval?", POLICY_OPTIONS),
    "approval": ElementRule("question timeout?", ordered=False),
}
_ACTION: Schema = {
    **_SHARED,
    **_KINDS,
    **{f"{kind}/param": ElementRule(attributes="name") for kind in OWN_KINDS},
    "prepare": ElementRule("delete* mkdir*"),
    "streaming": ElementRule("mapper? reducer? record-reader? record-reader-mapping* env*"),
    "pipes": ElementRule("map? reduce? inputformat? partitioner? writer? program?"),
    "delete": ElementRule(attributes="path skip-trash?"),
    "mkdir": ElementRule(attributes="path"),
    "touchz": ElementRule(attributes="path"),
    "move": ElementRule(attributes="source target"),
    "chmod": ElementRule("recursive?", "path permissions dir-files?"),
    "chgrp": ElementRule("recursive?", "path group dir-files?"),
    "setrep": ElementRule(attributes="path replication-factor"),
}


@cache
def _installed_kinds() -> frozenset[str]:
    return frozenset(entry_points(group="rayflow.actions").names)


def runs_users_python(kind: str) -> bool:
    """True for rayflow's own Python actions, and for any type that another package adds."""
    return kind in OWN_KINDS or kind not in _KINDS


def is_known(kind: str) -> bool:
    return kind in _KINDS or kind in _installed_kinds()


def bodies(action: Element) -> list[Element]:
    """The children that say what an action does. A valid one has exactly one."""
    return [child for child in action.children if child.tag not in ("ok", "error", "info")]


def check_schema(root: Element, diagnostics: Diagnostics) -> None:
    if root.namespace not in [f"uri:oozie:workflow:{version}" for version in VERSIONS]:
        found = f"the namespace '{root.namespace}'" if root.namespace else "no namespace"
        remedy = f'write xmlns="uri:oozie:workflow:1.0", or one of the versions {", ".join(VERSIONS[:-1])}'
        diagnostics.error(root, f"<{root.tag}> has {found}; {remedy}", "E0701")
    check_element(root, _WORKFLOW, diagnostics)
    for fork in root.all("fork"):
        if len(fork.children) == 1:
            diagnostics.error(fork, "<fork> needs at least two of <path>", "E0701")
    for action in root.all("action"):
        if not (found_bodies := bodies(action)):
            diagnostics.error(action, "<action> needs something to do, such as <shell> or <fs>", "E0701")
        for body in found_bodies[:1]:
            _check_body(body, root.namespace, diagnostics)
        for extra in found_bodies[1:]:
            hint = did_you_mean(extra.tag, ("ok", "error")) or "; an action does one thing"
            diagnostics.error(extra, f"<{extra.tag}> does not belong in <action>{hint}", "E0701")


def _check_body(body: Element, workflow_namespace: str, diagnostics: Diagnostics) -> None:
    if body.tag in _KINDS:
        check_element(body, _ACTION, diagnostics)
    elif not is_known(body.tag):
        unknown = f"there is no action type <{body.tag}>"
        hint = did_you_mean(body.tag, [*_KINDS, *_installed_kinds()])
        family = body.namespace.removeprefix("uri:oozie:").partition("-action:")[0]
        # In a namespace that rayflow knows it is a mistake. In any other, a worker may have the package.
        if family in _KINDS or body.namespace in (workflow_namespace, OWN_NAMESPACE):
            diagnostics.error(body, unknown + hint, "E0723")
        else:
            remedy = (
                "it is an error when reached, unless a package adds it to the entry points rayflow.actions"
            )
            diagnostics.warn(body, f"{unknown}: {remedy}{hint}")
