"""Reads the scripts and queries of an app for what they need. Nothing in them is run."""
