"""Stored schedules: creating and changing them, each within its caller's transaction."""
