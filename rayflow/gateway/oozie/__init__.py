"""Oozie's web services API, v1 and v2."""

from rayflow.gateway.oozie import admin, changing, reading

ROUTERS = [reading.router, changing.router, admin.router]
"""In this order, since the last one answers for all that is not offered."""
