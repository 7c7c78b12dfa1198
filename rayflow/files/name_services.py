"""The name nodes behind one name, of which one is active and the others stand by."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

from rayflow.files.errors import FilesError


def name_nodes(authority: str, scheme: str) -> list[str]:
    """The addresses that `authority` lists, or those of the name service that it names.

    `scheme` is http or https.
    """
    listed = _words(authority)
    if len(listed) != 1 or ":" in authority:
        return listed
    site = _hdfs_site()
    ids = _words(site.get(f"dfs.ha.namenodes.{authority}", ""))
    keys = [f"dfs.namenode.{scheme}-address.{authority}.{each}" for each in ids]
    if missing := [key for key in keys if not site.get(key)]:
        raise FilesError(f"hdfs-site.xml has the name service {authority}, but does not set {missing[0]}")
    return [site[key] for key in keys] or listed


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


def _hdfs_site() -> dict[str, str]:
    home = os.environ.get("HADOOP_HOME")
    folder = os.environ.get("HADOOP_CONF_DIR") or (home and f"{home}/etc/hadoop")
    if not folder or not (path := Path(folder, "hdfs-site.xml")).exists():
        return {}
    try:
        found = ElementTree.parse(path).iter("property")
    except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
        raise FilesError(f"cannot read {path}: {error}") from None
    return {each.findtext("name", "").strip(): each.findtext("value", "").strip() for each in found}
