import csv
import os
import shlex
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.programs import program

NAME = "a_b&<c>%=1"
MARKUP = "</script><i>it's</i><!--"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1300,900"
).split()


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser", "google-chrome")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*FLAGS, f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * as_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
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

    assert texts("h2") == ["kyber-512 on ecp5"] and texts("#count") == ["4 of 5 rows"]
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
    assert len(widths) == 2 and all(widths)
    assert browser.get_log("browser") == []


def shown(browser, selector):
    found = browser.find_elements(By.CSS_SELECTOR, selector)
    return [element for element in found if element.is_displayed()]


@pytest.fixture
def page(add, cli, mark_stale, browser):
    add("other-scheme")
    for design, lut, clock in (("=small", 1000, 50), ("fast", 9000, 200), ("beaten", 9500, 100)):
        add(design, lut, clocks=[clock], scheme="ml-kem-768")
    add(NAME, 4000, scheme="ml-kem-768", area_note="with 100% of ##notes, and more")
    add("fast", scheme="ml-kem-768", target="xc7", clocks=())
    cli("report out")
    browser.get(Path("out/report.html").resolve().as_uri())
    yield browser
    assert browser.get_log("browser") == []


@pytest.mark.end_to_end
@pytest.mark.parametrize("width", [1300, 360])
def test_the_front_follows_the_filters_which_the_address_keeps(page, width):
    screen = dict(width=width, height=700, deviceScaleFactor=1, mobile=False)
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    page.refresh()

    def markers():
        return {each.get_attribute("aria-label"): each for each in shown(page, ".marker")}

    def corners():
        return len(page.find_element(By.CLASS_NAME, "front").get_attribute("points").split())

    assert [each.text for each in shown(page, "h2")] == ["ml-kem-768 on ecp5"]
    assert markers().keys() == {"=small", "fast", "beaten", NAME} and corners() == 3
    assert page.execute_script("return document.documentElement.scrollWidth") <= width
    assert min(each.rect["height"] for each in shown(page, ".marker text")) >= 9

    point = markers()["beaten"].find_element(By.TAG_NAME, "path")
    ActionChains(page).scroll_to_element(point).move_to_element(point).perform()
    assert "LUT 9500" in shown(page, "figcaption")[0].text
    point.click()
    (evidence,) = shown(page, ".evidence")
    assert "--design beaten" in evidence.text and page.switch_to.active_element.text == "beaten"

    page.find_element(By.NAME, "lut").send_keys("5000")
    assert markers().keys() == {"=small", NAME} and corners() == 1
    address = page.current_url
    assert address.endswith("#target=ecp5&scheme=ml-kem-768&lut=5000")
    page.get("about:blank")
    page.get(address.replace("ecp5", "no-such-target"))
    assert [each.text for each in shown(page, ".point button")] == ["fast", "=small", NAME]


@pytest.mark.end_to_end
def test_the_rows_shown_are_saved_as_csv_and_latex(page, typeset, tmp_path):
    page.find_element(By.NAME, "lut").send_keys("9000")
    shown(page, "th button")[0].click()
    shown(page, "th button")[0].click()
    order = [each.text for each in shown(page, ".point button")]
    for kind, name in (("csv", "kyberbench.csv"), ("latex", "kyberbench.tex")):
        page.find_element(By.ID, kind).click()
        WebDriverWait(page, 30).until(lambda _, name=name: (tmp_path / name).exists())

    rows = list(csv.DictReader((tmp_path / "kyberbench.csv").read_text().splitlines()))
    assert [row["design"] for row in rows] == ["fast", NAME, "'=small"]
    assert order == ["fast", NAME, "=small"]
    assert (rows[0]["lut"], rows[0]["time_us"], rows[0]["target"]) == ("9000", "30", "ecp5")
    assert rows[1]["note"] == "with 100% of ##notes, and more"
    log, text = typeset(r"\input{kyberbench}")
    assert "b&<c>%=1" in text and "with 100% of ##notes" in text and "beaten" not in text, log
