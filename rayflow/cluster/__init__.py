"""Starting and joining Ray, and placing tasks on its nodes."""
