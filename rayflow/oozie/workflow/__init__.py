"""A workflow.xml, checked as Oozie checks it and turned into the model's graph."""

from rayflow.oozie.workflow.loading import load_workflow, outline_workflow

__all__ = ["load_workflow", "outline_workflow"]
