"""The Ray tasks, and their side of the connection to a runner."""
