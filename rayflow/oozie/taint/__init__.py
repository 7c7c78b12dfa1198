"""A trigger-only token may start an app. This keeps its values from choosing what the app runs."""
