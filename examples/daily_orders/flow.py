"""Totals yesterday's orders by country, each night once they have all arrived. `orders.py` does the work."""

from datetime import date

import orders

import rayflow as rf

arrivals = rf.Dataset(orders.LAKE + "/orders/${YEAR}/${MONTH}/${DAY}")
at_night = rf.Cron("30 2 * * *", tz="America/New_York")


@rf.workflow(schedule=at_night, wait_for=[arrivals.current(-1)])
def nightly(day: date = rf.nominal_date(-1)):
    def whole():
        return orders.total_day(day)

    def paged():
        return orders.combine(orders.total_page.map(orders.list_pages(day), day=day))

    return orders.publish(day, rf.switch(orders.is_small(day), {True: whole, False: paged}))
