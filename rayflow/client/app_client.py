"""Deployed apps, tokens, secrets and retention, in this process or through a gateway."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rayflow.model.named_secret import NamedSecret
    from rayflow.model.package import Package
    from rayflow.queries.responses import (
        AuditEntry,
        CreatedToken,
        DeploymentView,
        KeptValues,
        KeyRotation,
        PurgeResult,
        SecretView,
        TokenView,
        VersionView,
    )
    from rayflow.store.snapshots import Contents


@dataclass(frozen=True, slots=True)
class Deployment:
    """What a deployment adds to its code."""

    timing: Mapping[str, Any] = field(default_factory=dict)
    """For `authoring.schedules.schedule_from_flags`."""
    declares: tuple[str, ...] = ()
    """More parameters that a trigger-only token may set."""
    unset: tuple[str, ...] = ()
    """Parameters of earlier deployments that are not to be kept."""
    reset: tuple[str, ...] = ()
    """Flags, likewise, by their names without the dashes in front. "schedule" is all of a schedule's."""


class AppClient(ABC):
    @abstractmethod
    def upload(self, contents: "Contents") -> str:
        """Returns the snapshot's name."""

    @abstractmethod
    def deploy(self, name: str | None, package: "Package", deployment: Deployment) -> "DeploymentView":
        """Without a name, it takes the one that the code gives itself."""

    @abstractmethod
    def kept(self, name: str) -> "KeptValues":
        """The `params` and `mounts` that its next deployment starts from, with no secret hidden."""

    @abstractmethod
    def listing(self, *, limit: int = 50, offset: int = 0) -> "list[VersionView]": ...

    @abstractmethod
    def versions(self, name: str, *, limit: int = 50, offset: int = 0) -> "list[VersionView]": ...

    @abstractmethod
    def rollback(self, name: str, version: int | None = None) -> "DeploymentView":
        """By default to the one that served before the present one was deployed."""

    @abstractmethod
    def undeploy(self, name: str) -> None:
        """It takes no more triggers and makes no more slots. Runs that it has started go on."""


class AdminClient(ABC):
    @abstractmethod
    def create_token(self, name: str, role: str, app: str | None) -> "CreatedToken": ...

    @abstractmethod
    def revoke_token(self, name: str) -> "TokenView": ...

    @abstractmethod
    def tokens(self, *, limit: int = 50, offset: int = 0) -> "list[TokenView]": ...

    @abstractmethod
    def set_secret(self, secret: "NamedSecret") -> "SecretView": ...

    @abstractmethod
    def secrets(self, *, limit: int = 50, offset: int = 0) -> "list[SecretView]":
        """By name, without their values."""

    @abstractmethod
    def delete_secret(self, name: str) -> None: ...

    @abstractmethod
    def rotate_key(self) -> "KeyRotation": ...

    @abstractmethod
    def changes(
        self, *, subject: str | None = None, limit: int = 50, offset: int = 0
    ) -> "list[AuditEntry]": ...

    @abstractmethod
    def purge(self, older_than: float, *, preview: bool = False) -> "PurgeResult": ...
