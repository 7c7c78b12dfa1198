"""This process's connection to Ray, through which it keeps a runner alive and calls workers."""
