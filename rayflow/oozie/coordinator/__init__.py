"""coordinator.xml and bundle.xml turned into the model, and what a definition comes to for each slot."""

from rayflow.oozie.coordinator.loading import check, files_of, load_bundle, load_coordinator, load_members
from rayflow.oozie.coordinator.slots import plan

__all__ = ["check", "files_of", "load_bundle", "load_coordinator", "load_members", "plan"]
