"""The options that every Hadoop tool takes before its own, such as `-D`."""

from pathlib import Path

from rayflow.files.text_files import read_bytes
from rayflow.model.errors import InputError
from rayflow.oozie.properties import parse_configuration

_SETTING_OF = {
    "fs": "fs.defaultFS",
    "jt": "yarn.resourcemanager.address",
    "files": "tmpfiles",
    "libjars": "tmpjars",
    "archives": "tmparchives",
}


def split_generic(words: list[str], folder: Path) -> tuple[dict[str, str], list[str]]:
    """The properties that the leading options set, and the other words. `folder` is the current one."""
    from_files: dict[str, str] = {}
    given: dict[str, str] = {}
    rest = list(words)
    while rest and rest[0].startswith("-"):
        option = rest[0].lstrip("-")
        if option.startswith("D") and option != "D":
            rest[:1], option = ["-D", option[1:]], "D"
        if option not in ("D", "conf", *_SETTING_OF):
            break
        if len(rest) < 2:
            raise InputError(f"-{option} needs a value")
        value, rest = rest[1], rest[2:]
        if option == "conf":
            from_files |= parse_configuration(read_bytes(folder / value), value)
        elif option != "D":
            given[_SETTING_OF[option]] = value
        elif "=" in value:
            name, _, value = value.partition("=")
            given[name] = value
        elif rest and not rest[0].startswith("-"):
            given[value] = rest.pop(0)
    return from_files | given, rest
