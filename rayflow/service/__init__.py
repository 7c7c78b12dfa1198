"""The operations that the command line, the Python API and the gateway share."""
