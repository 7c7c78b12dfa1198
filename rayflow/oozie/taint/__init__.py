"""Keeps the values from a trigger-only token, which may start an app, from choosing what it runs."""
