"""What one action does on a worker, a module per kind."""
