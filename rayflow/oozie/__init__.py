"""Oozie's XML, properties and expression language, turned into the model."""
