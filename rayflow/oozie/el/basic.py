"""The functions without a prefix, which every kind of definition has."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from html import escape
from urllib.parse import quote_plus

import javaproperties

from rayflow.oozie.el import java_regex
from rayflow.oozie.el.evaluator import Function, Functions
from rayflow.oozie.el.syntax import SECRET
from rayflow.oozie.el.values import ELError, Value, check_size, to_text, trim


def _append_all(text: str, suffix: str, delimiter: str) -> str:
    parts = java_regex.split(text, delimiter)
    check_size(len(parts) * (len(suffix) + len(delimiter)))
    joined = delimiter.join(part + suffix for part in parts)
    # Oozie keeps the empty first part that Java gave up to version 7.
    return suffix + joined if text.startswith(delimiter) and parts and parts[0] else joined


def _url_encode(text: str) -> str:
    return quote_plus(text, safe="*", errors="replace").replace("~", "%7E")


def _to_json(entries: Value) -> str:
    # Oozie's JSON library escapes slashes, and people's patterns may count on it.
    return json.dumps(entries, ensure_ascii=False, separators=(",", ":"), default=dict).replace("/", "\\/")


def _to_properties(entries: Mapping[str, Value]) -> str:
    texts = {name: to_text(value) for name, value in entries.items()}
    return javaproperties.dumps(texts, timestamp=False, ensure_ascii=False)


def _to_configuration(entries: Mapping[str, Value]) -> str:
    properties = "".join(
        f"  <property>\n    <name>{escape(name, quote=False)}</name>\n"
        f"    <value>{escape(to_text(value), quote=False)}</value>\n  </property>\n"
        for name, value in entries.items()
    )
    return f"<configuration>\n{properties}</configuration>"


def _no_worker(name: str) -> str:
    raise ELError(
        f"the secret '{name}' has a value only on a worker, and this is evaluated before there is one; "
        "use it in an action, or pass it to one in a property"
    )


BASIC: Functions = {
    SECRET: Function(_no_worker, (str,)),
    "firstNotNull": Function(lambda first, second: second if first is None else first, (object, object)),
    "concat": Function(lambda first, second: first + second, (str, str)),
    "replaceAll": Function(java_regex.replace_all, (str, str, str)),
    "appendAll": Function(_append_all, (str, str, str)),
    "trim": Function(trim, (str,)),
    "urlEncode": Function(_url_encode, (str,)),
    "timestamp": Function(lambda: f"{datetime.now(UTC):%Y-%m-%dT%H:%MZ}"),
    "toJsonStr": Function(_to_json, (dict,)),
    "toPropertiesStr": Function(_to_properties, (dict,)),
    "toConfigurationStr": Function(_to_configuration, (dict,)),
}
