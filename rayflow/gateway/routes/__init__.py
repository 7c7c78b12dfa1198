"""rayflow's own HTTP API. A route calls a query or the client, and opens no transaction itself."""

from rayflow.gateway.routes import (
    about,
    admin,
    apps,
    callbacks,
    pools,
    reports,
    runs,
    schedules,
    subtasks,
    triggers,
)

ROUTERS = [
    m.router for m in (triggers, runs, subtasks, apps, callbacks, admin, pools, about, schedules, reports)
]
