"""Hadoop streaming on Ray itself: a `map-reduce` action with `<streaming>`, and no Hadoop."""
