"""Real Firefox, driven by Selenium. `make test-browsers` runs this folder, and `make test` leaves it out."""

import base64
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.print_page_options import PrintOptions

PAPER_CM = {"A4": (21.0, 29.7), "Letter": (21.59, 27.94)}
NO_CALLS_HOME = {
    "network.dns.disabled": True,  # The tests' server is at 127.0.0.1, so no name needs looking up.
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.enabled": False,
}


class Firefox(webdriver.Firefox):
    """Selenium's driver, which saves files in the folder `downloads` without asking."""

    def __init__(self, browser_path, driver_path, downloads):
        self.downloads = downloads
        options = webdriver.FirefoxOptions()
        options.binary_location = browser_path
        options.add_argument("-headless")
        options.enable_bidi = True
        saving = {
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
            "browser.download.alwaysOpenPanel": False,
        }
        for name, value in (NO_CALLS_HOME | saving).items():
            options.set_preference(name, value)
        super().__init__(options=options, service=webdriver.FirefoxService(executable_path=driver_path))

    def set_viewport(self, width, height=740):
        """In CSS pixels. The window itself cannot be made as narrow as a phone."""
        size = {"width": width, "height": height}
        self.browsing_context.set_viewport(context=self.current_window_handle, viewport=size)

    def pdf(self, paper):
        """The bytes of the page printed on "A4" or "Letter", and not shrunk to fit."""
        options = PrintOptions()
        options.page_width, options.page_height = PAPER_CM[paper]
        options.shrink_to_fit = False
        return base64.b64decode(self.print_page(options))


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    """One browser for all tests, so each sets the viewport that it needs."""
    browser_path = shutil.which("firefox-esr") or shutil.which("firefox")
    driver_path = shutil.which("geckodriver")
    if browser_path is None or driver_path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install Firefox and geckodriver, and put them on PATH")
    with pytest.MonkeyPatch.context() as patch:
        # Given both paths, Selenium does not start its Manager. If it ever does, that must fetch and send nothing.
        patch.setenv("SE_OFFLINE", "true")
        patch.setenv("SE_AVOID_STATS", "true")
        with Firefox(browser_path, driver_path, tmp_path_factory.mktemp("downloads")) as driver:
            yield driver
