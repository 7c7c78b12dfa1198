"""Read models for the command line, Python, HTTP and the console. Nothing here writes."""
