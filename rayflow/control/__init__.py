"""Changes to a stored run: kill, suspend, resume, reopen for a rerun, and callbacks."""
