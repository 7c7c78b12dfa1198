"""The one filesystem layer for users' paths: URIs, mounts and globs."""
