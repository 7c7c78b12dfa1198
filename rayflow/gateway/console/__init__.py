"""The web console: pages that are rendered here, with one style sheet and one script."""

from rayflow.gateway.console import actions, apps, datasets, fanouts, pages, reports, runs, schedules, session

ROUTERS = [
    each.router for each in (pages, session, reports, runs, actions, fanouts, schedules, datasets, apps)
]
