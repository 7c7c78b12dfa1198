"""The `rayflow` command."""
