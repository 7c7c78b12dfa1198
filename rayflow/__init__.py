"""A durable scheduler on Ray."""
