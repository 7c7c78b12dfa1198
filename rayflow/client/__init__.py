"""All that can be asked of rayflow, behind one protocol: in this process, over HTTP or as Ray jobs."""
