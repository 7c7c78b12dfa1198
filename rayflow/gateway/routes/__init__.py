"""rayflow's own HTTP API. A route calls a query or the client, and opens no transaction itself."""

from rayflow.gateway.routes import (
    admin,
    apps,
    callbacks,
    docs,
    health,
    runs,
    schedules,
    secrets,
    subtasks,
    triggers,
)

# Routes are tried in order, so the trigger, which is the hottest, comes first.
ROUTERS = [
    each.router
    for each in (triggers, runs, subtasks, apps, callbacks, admin, secrets, health, docs, schedules)
]
