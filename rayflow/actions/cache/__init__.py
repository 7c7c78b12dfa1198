"""Reuses the values of steps from earlier runs. Whatever is in doubt counts as changed."""
