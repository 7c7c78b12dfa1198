"""Starting or joining Ray, the runner actor and the task entry points. The only importer of Ray."""
