"""The web console: pages that are rendered here, with one style sheet and one script."""

from rayflow.gateway.console import apps, fanouts, pages, runs, schedules, session

ROUTERS = [each.router for each in (pages, session, runs, fanouts, schedules, apps)]
