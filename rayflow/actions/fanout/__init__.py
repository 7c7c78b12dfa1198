"""The parts that run a batch of subtasks on a worker. `actions/fanout_tasks.py` puts them together."""
