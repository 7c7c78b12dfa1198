"""The actor that owns runs: it submits their tasks and is the only writer of their state."""
