"""The properties of Hadoop's filesystems that change what an `fs` or a `distcp` action leaves behind."""

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.files.uris import Uri

_UMASK = "fs.permissions.umask-mode"
_S3_PROPERTY = re.compile(
    r"fs\.s3a\.(?:bucket\.(?P<bucket>.+?)\.)?(?P<name>endpoint|acl\.default|.*encryption.*)"
)
_S3_ENCRYPTION = re.compile(r"(server-side-)?encryption[.-](algorithm|key)")


def umask_of(properties: Mapping[str, str]) -> int | None:
    """The umask property, which is written like 027, or as what it allows: u=rwx,g=rx,o=."""
    if not (text := properties.get(_UMASK, "").strip()):
        return None
    if re.fullmatch("0?[0-7]{3}", text):
        return int(text, 8)
    allowed = dict.fromkeys("ugo", "")
    for clause in text.split(","):
        if not (match := re.fullmatch(r"([ugoa]*)[=+]([rwx]*)", clause.strip())):
            raise FilesError(f"{_UMASK} is {text!r}; write it like 027 or u=rwx,g=rx,o=")
        allowed |= dict.fromkeys(match[1].replace("a", "ugo") or "ugo", match[2])
    return int("".join("0" if right in allowed[who] else "1" for who in "ugo" for right in "rwx"), 2)


def missing_folders(files: Files, uri: str) -> list[str]:
    """The folders that a `mkdir` of `uri` would create, from the bottom up."""
    missing, here = [], Uri.parse(files.resolve(uri))
    is_mounted = files.is_mounted(uri)
    while here.parts and files.is_mounted(str(here)) == is_mounted and not files.exists(str(here)):
        missing.append(str(here))
        here = here.parent
    return missing


def apply_umask(files: Files, umask: int, *, made_files: Iterable[str], made_folders: Iterable[str]) -> None:
    files.chmod(made_files, 0o666 & ~umask)
    files.chmod(made_folders, 0o777 & ~umask)


def check_s3(files: Files, properties: Mapping[str, str], uri: str) -> None:
    """Refuses S3 properties that cannot be honoured, if they choose the server or protect the data."""
    place = Uri.parse(files.resolve(uri))
    if place.store != "s3" or files.is_mounted(uri):
        return
    asked: dict[str, tuple[str, str]] = {}
    for key in sorted(properties, key=lambda key: ".bucket." in key):  # The bucket's own wins.
        if (match := _S3_PROPERTY.fullmatch(key)) and match["bucket"] in (None, place.authority):
            asked[match["name"]] = key, properties[key].strip()
    for name, (key, value) in asked.items():
        if remedy := value and _s3_remedy(name, value):
            raise FilesError(f"{key} cannot be honoured for {uri}; {remedy}")


def _s3_remedy(name: str, value: str) -> str | None:
    if name == "endpoint":
        own = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or ""
        if _server(value) != _server(own):
            return "set AWS_ENDPOINT_URL to that server on the workers, or take the property out"
    # S3 encrypts every object with AES256 by itself.
    elif (name == "acl.default" and value != "Private") or (
        _S3_ENCRYPTION.fullmatch(name) and value != "AES256"
    ):
        return "make it the bucket's default, and take the property out"
    return None


def _server(endpoint: str) -> str:
    """Empty for AWS itself, whose client finds a bucket in any region."""
    address = urlsplit(endpoint if "://" in endpoint else f"//{endpoint}").netloc.lower().removesuffix(":443")
    return "" if address.endswith((".amazonaws.com", ".amazonaws.com.cn")) else address
