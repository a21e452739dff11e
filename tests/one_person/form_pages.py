"""Fill in the calculator's pages without a browser."""

import html
import re

from starlette.testclient import TestClient

from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue

DAY = "2026-01-05"
WELL = {"symptoms": "0", "prior_lung_cancer": "0"}


def calculator(*own_rules):
    return TestClient(create_app(ServerCatalogue.of(None, list(own_rules))), base_url="http://localhost:8000")


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split()).replace(" :", ":").replace(" ,", ",")


class Visit:
    """Someone who answers only what each page asks, until there is a result or an error."""

    def __init__(self, client, programme, person):
        self.asked = []
        self.stages = 0
        client.cookies.clear()
        response = client.get(f"/programme/{programme}")
        while 'id="answers"' in response.text and response.status_code == 200:
            self.stages += 1
            assert self.stages <= 4
            self.asked += [
                name for name in re.findall(r'<fieldset id="(\w+)"', response.text) if name not in self.asked
            ]
            names = set(re.findall(r'<input [^>]*?name="(\w+)"', response.text))
            form = {name: "" for name in names if name.endswith("_asked")}
            form |= {name: str(text) for name, text in ({"breaks": 0} | person).items() if name in names}
            action = re.search(r'<form id="answers"[^>]* action="([^"]+)"', response.text)[1]
            response = client.post(action, data=form | {"baseline_date": DAY})
        self.markup = response.text
        self.text = words(re.sub(r"(?s)<textarea.*</textarea>|<footer.*", "", self.markup))

    def part(self, pattern):
        return words(re.search(f"(?s){pattern}", self.markup)[1])

    @property
    def verdict(self):
        return self.part("<h1[^>]*>(.*?)</h1>").split(": ")[-1]

    @property
    def advice(self):
        return self.part('<section class="decision[^>]*>.*?</h1>(.*?)</section>')

    @property
    def note(self):
        return self.part("<textarea[^>]*>(.*?)</textarea>")

    @property
    def errors(self):
        links = re.findall(r'(?s)<li><a href="#(\w+)">(.*?)</a>', self.markup)
        return {name: words(text) for name, text in links}
