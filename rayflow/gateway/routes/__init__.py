"""The routes of `/api/v1`, a router for each subject."""
