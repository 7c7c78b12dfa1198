"""The console as a visitor sees it."""

import re

import lxml.html


class Visitor:
    """A browser without a script: it signs in, reads pages and sends their forms."""

    def __init__(self, gateway, token):
        self.http = gateway.client()
        assert self.http.post("/sign-in", data={"token": token}).status_code == 303
        self.key = self.page("/apps").xpath("string(//input[@name='form_key']/@value)")

    def page(self, path, status=200, /, **params):
        response = self.http.get(path, params=params or None, follow_redirects=True)
        assert response.status_code == status, response.text[-2000:]
        return lxml.html.fromstring(response.text)

    def text(self, path, element="main", status=200, /, **params):
        return words(self.page(path, status, **params).get_element_by_id(element))

    def send(self, path, **fields):
        return self.http.post(path, data={"form_key": self.key, **fields})


def words(element):
    return re.sub(r"\s+", " ", " ".join(element.itertext())).strip()


def status(page, wanted):
    page.locator("#status", has_text=wanted).wait_for()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def shows(locator, text):
    """Waits until the element has this text in it, in this case."""
    locator.filter(has_text=re.compile(r"\s+".join(map(re.escape, text.split())))).wait_for()


def opened(page):
    return page.locator("dialog[open]")
