"""A workflow.xml, checked as Oozie checks it and turned into the model's graph."""
