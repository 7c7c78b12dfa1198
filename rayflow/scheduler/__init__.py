"""The background work: keeping time, sensing data, sending alerts and purging."""
