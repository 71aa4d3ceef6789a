import html
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from pictures import write_classes

import viswords as vw

ODD_LABEL = '<img src=x onerror="alert(1)"> & $a_$'


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    for part, first_seed in (("train", 0), ("test", 50)):
        write_classes(root / part, 5, first_seed)
        (root / part / "down").rename(root / part / ODD_LABEL)
    (root / "test/blobs/05.png").rename(root / "test/across/<b>misfiled.png")
    return root


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--words 60 --keep 30 --topics 8 --grid 1,2", ["M3 of M2", "Topic 7", "Rank 60"]),
        ("--words 60 --keep 50% --rank-by mi --pca 9", ["score"]),
        ("--words 60 --topics 8 --topics-by images --classifier knn", ["Topic 7"]),
        ("--preset accurate --words 4 --no-colour", []),
    ],
)
def test_a_page_is_whole_escaped_and_its_command_repeats_the_model(
    options, expected, run, data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    run("train", data / "train", "-o", "m.vw", *options.split())
    run("report", "m.vw", data / "test", "-o", "page.html")
    page = Path("page.html").read_text()
    assert all(text in page for text in [*expected, "&lt;b&gt;misfiled.png", "Patches of word"])
    assert "<img src=x" not in page and ODD_LABEL in html.unescape(page)
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r' (?:src|href)="([^"]*)', page)
    )

    first = Path("m.vw").read_bytes()
    command = html.unescape(re.search(r"<pre>viswords (.*)", page)[1])
    run(*shlex.split(command.replace("TRAINING_DATA", str(data / "train"))))
    assert Path("m.vw").read_bytes() == first


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "disable-background-networking",
        "disable-component-update",
    ):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1280, "light")])
def test_the_page_in_a_browser(width, scheme, browser, data, tmp_path):
    fitted = vw.ImageClassifier(n_words=60, keep=30, n_topics=26).fit(data / "train")
    fitted.report(data / "test", output=tmp_path / "page.html")
    screen = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": width < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
    browser.get((tmp_path / "page.html").as_uri())

    def value(expression):
        return browser.execute_script(f"return {expression}")

    assert value("document.documentElement.scrollWidth") <= width
    assert value("[...document.images].every(image => image.naturalWidth && image.alt)")
    assert ODD_LABEL in value("document.body.innerText")
    red = int(re.search(r"\d+", value("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 50) == (scheme == "dark")

    reached = set()
    for _ in range(20):
        browser.switch_to.active_element.send_keys("\t")
        reached.add(value("document.activeElement.ariaLabel || document.activeElement.innerText"))
    assert {"Mistakes", "Confusion matrix", "Every setting"} <= reached
