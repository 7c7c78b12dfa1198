"""rayflow's own HTTP API. A route calls a query or the client, and opens no transaction itself."""

from rayflow.gateway.routes import admin, apps, callbacks, docs, health, runs, schedules, subtasks, triggers

# Routes are tried in order, so the trigger, which is called most, comes first.
ROUTERS = [m.router for m in (triggers, runs, subtasks, apps, callbacks, admin, health, docs, schedules)]
