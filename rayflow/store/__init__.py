"""What outlives a process: SQL tables, the subtask ledger, logs and code snapshots."""
