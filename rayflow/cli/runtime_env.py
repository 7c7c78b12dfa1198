"""The file that `--runtime-env` names."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from rayflow.authoring.processor_action import plain_params
from rayflow.files.text_files import read_bytes, read_text
from rayflow.model.errors import InputError

MAX_BYTES = 2**20
"""The limit for the file, and for its content with each YAML alias written out."""


class _YamlLoader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        # Before anything is built: merging with `<<` copies, so a few lines can fill the memory.
        @cache
        def size(part: yaml.Node | tuple[yaml.Node, yaml.Node]) -> int:
            inside = part if isinstance(part, tuple) else part.value
            return 1 + (len(inside) if isinstance(inside, str) else sum(map(size, inside)))

        if size(node) > MAX_BYTES:
            raise InputError(f"its aliases make it larger than the limit of {MAX_BYTES // 2**20} MiB")
        return super().construct_document(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, OverflowError):  # PyYAML lets these out of its number readers.
            problem = f"this is no {node.tag.rpartition(':')[2]}; put text in quotes"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None


# JSON has no dates, so what looks like one stays as it was written.
_YamlLoader.add_constructor(
    "tag:yaml.org,2002:timestamp", _YamlLoader.yaml_constructors["tag:yaml.org,2002:str"]
)


def read_environment(path: Path) -> dict[str, Any]:
    """Reads a runtime environment. A requirements file under `pip` or `uv` is replaced by its lines."""
    data = read_bytes(path, MAX_BYTES)
    try:
        environment = _parse(data) or {}
        if not (isinstance(environment, dict) and all(isinstance(name, str) for name in environment)):
            raise InputError("it must hold a mapping, such as pip: [pendulum]")
        environment = plain_params(environment)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is neither YAML nor JSON: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: it nests too deeply, or has an alias inside its own anchor") from None
    for tool in ("pip", "uv"):
        if isinstance(listed := environment.get(tool), str):
            lines = read_text(path.parent / listed).splitlines()
            environment[tool] = [line.strip() for line in lines if line.partition("#")[0].strip()]
    return environment


def _parse(data: bytes) -> Any:
    # As YAML, JSON may not be indented with tabs, and its escaped emoji fall into halves.
    with suppress(ValueError):
        return json.loads(data)
    try:
        return yaml.load(data, _YamlLoader)
    except yaml.reader.ReaderError as error:
        raise InputError(f"it is not UTF-8 text at position {error.position}; save it as UTF-8") from None
