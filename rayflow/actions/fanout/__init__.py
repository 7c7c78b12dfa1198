"""Processors on a worker: a job's opening and closing, and the batches of subtasks between them."""
