"""One whole consultation in Firefox."""

import re
import zlib

from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait


def wait_for(firefox, heading):
    script = "return document.readyState == 'complete' && document.querySelector('h1').textContent"
    WebDriverWait(firefox, 10).until(lambda _: firefox.execute_script(script) == heading)
    assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def pages_in(pdf):
    """Firefox packs the objects of a PDF into compressed streams."""
    streams = re.findall(rb"(?s)/ObjStm.*?stream\n(.*?)endstream", pdf)
    objects = b"".join(zlib.decompressobj().decompress(stream) for stream in streams)
    return len(re.findall(rb"/Type ?/Page\b", pdf + objects))


def test_a_consultation_survives_back_and_reload_and_prints_on_one_page(firefox, server):
    firefox.set_viewport(320)
    firefox.get(f"{server}/programme/uspstf2021")
    for name, value in {"symptoms": "0", "prior_lung_cancer": "0", "smoking_status": "current"}.items():
        firefox.find_element(By.CSS_SELECTOR, f"[name={name}][value='{value}']").click()
    firefox.find_element(By.NAME, "age").send_keys("62", Keys.ENTER)
    wait_for(firefox, "USPSTF 2021: a few more questions")
    firefox.find_element(By.NAME, "packs").send_keys("1")
    firefox.find_element(By.NAME, "smoking_start_age").send_keys("22", Keys.ENTER)
    wait_for(firefox, "USPSTF 2021: eligible")
    firefox.refresh()
    wait_for(firefox, "USPSTF 2021: eligible")
    for paper in ("A4", "Letter"):
        assert pages_in(firefox.pdf(paper)) == 1
    firefox.find_element(By.CSS_SELECTOR, "#kept [value=questions]").click()
    wait_for(firefox, "USPSTF 2021: a few questions")
    assert firefox.find_element(By.NAME, "packs").get_attribute("value") == "1"
    firefox.back()
    wait_for(firefox, "USPSTF 2021: eligible")
