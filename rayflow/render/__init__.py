"""Drawing a workflow's graph, as text and as SVG."""
