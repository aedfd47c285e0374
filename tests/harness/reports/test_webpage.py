import os
import shlex
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

NAME = "a_b&<c>%=1"
MARKUP = "</script><i>it's</i><!--"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1300,900"
).split()


@pytest.fixture
def browser(program, tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser", "google-chrome")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*FLAGS, f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * as_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.mark.end_to_end
def test_sorting_filtering_and_opening_a_row(
    add, with_pictures, cli, mark_stale, browser, tmp_path
):
    synthesis = {"cells": {}, "approximate_area_by_module": {"kem.<b>": {"lut": 77}}}
    facts = dict(rtl_hash="old", tools={"yosys": "0.71"}, synthesis=synthesis)
    add(NAME, lut=900, dsp=4, clocks=(50, 60, 70), **facts)
    add(MARKUP, lut=10000, bram=2, clocks=[200])
    add("middle", lut=2000, dsp=8, clocks=[100])
    add("failed", status="too large", reason="900 DSP", area=None, clocks=())
    add("unclocked", lut=10, target="xc7", clocks=())
    mark_stale(NAME)
    cli("report out")
    browser.get(shutil.copy(tmp_path / "out/report.html", tmp_path / "alone.html").as_uri())

    def texts(selector):
        found = browser.find_elements(By.CSS_SELECTOR, selector)
        return [element.text for element in found if element.is_displayed()]

    def within(**budgets):
        browser.find_element(By.CSS_SELECTOR, "[type=reset]").click()
        for name, limit in budgets.items():
            browser.find_element(By.NAME, name).send_keys(str(limit))
        return set(texts(".point button"))

    assert within(lut=2000) == {NAME, "middle", "unclocked"}
    assert within(lut=2000, dsp=4) == {NAME, "unclocked"}
    assert within(bram=1.5, time_us=60) == {"middle"}
    assert within(cycles=5999) == set() and texts("#count") == ["0 of 5 rows"]
    assert within(design="A_B") == {NAME}
    within()
    Select(browser.find_element(By.NAME, "target")).select_by_value("ecp5")

    heading = browser.find_element(By.XPATH, "//section[not(@hidden)]//button[.='LUT']")
    heading.click()
    assert texts(".point button") == [NAME, "middle", MARKUP, "failed"]
    heading.click()
    assert texts(".point button") == [MARKUP, "middle", NAME, "failed"]
    assert [text for text in texts(".badge") if text != "authors"] == [
        "Pareto",
        "Pareto",
        "Pareto",
        "stale",
        "too large",
    ]
    assert texts(".badge").count("authors") == 4
    assert "900" in texts(".best") and "10000" not in texts(".best")

    opener = browser.find_element(By.XPATH, f"//button[.='{NAME}']")
    opener.click()
    (evidence,) = texts(".evidence")
    for line in ("3 70 1.00 2.00 a → b", "yosys 0.71", "kem.<b> 77 0 0 0", "RTL hash old"):
        assert line in evidence
    command = f"kyberbench reproduce . --design {NAME} --scheme kyber-512 --target ecp5"
    assert shlex.split(texts("code")[0]) == command.split()
    opener.click()
    assert texts(".evidence") == []

    assert not browser.find_elements(By.TAG_NAME, "i")
    widths = browser.execute_script("return [...document.images].map(each => each.naturalWidth)")
    assert len(widths) == 4 and all(widths)
    assert browser.get_log("browser") == []
