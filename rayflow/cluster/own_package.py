"""rayflow's own code as a package for Ray's runtime environment. Importing this does not import Ray.

A standing cluster's nodes need not have rayflow, and those that do may have another version. So a runner
and its tasks always run the code of whoever started that runner.
"""

import hashlib
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path


@dataclass(frozen=True, slots=True)
class RayPackage:
    data: bytes

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> "RayPackage":
        with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
            for name, content in sorted(files.items()):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
        return cls(buffer.getvalue())

    @property
    def name(self) -> str:
        """A hash of the content, so that a node which has the package does not fetch it again."""
        return f"_ray_pkg_{hashlib.sha256(self.data).hexdigest()[:24]}.zip"

    @property
    def uri(self) -> str:
        return f"gcs://{self.name}"


@cache
def own_code() -> RayPackage:
    root = Path(__file__).parents[1]
    files = (path for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return RayPackage.of({path.relative_to(root.parent).as_posix(): path.read_bytes() for path in files})
