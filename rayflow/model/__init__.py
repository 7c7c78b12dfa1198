"""Graphs, schedules, statuses and records: plain frozen data that every other package shares."""
