"""The HTML pages, as a browser shows them."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from tests.conftest import ROOT
from tests.report.samples import HOSTILE, everywhere, history

import clustergate as cg
from clustergate.report.backfill import backfill_page
from clustergate.report.failure import Failure

EXAMPLE = ROOT / "data" / "worked-example"
BOT = ROOT / "data" / "support-bot"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
PAINT = "marks => marks.map(mark => getComputedStyle(mark)).map(style => style.fill + style.stroke)"
ELEMENTS = "[...document.querySelectorAll('*')].map(e => [e.tagName, ...e.getAttributeNames()])"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def open_page(browser):
    """Shows HTML on a phone. Any request, complaint or sideways scroll fails the test."""
    page, events = browser.new_page(viewport={"width": 360, "height": 740}), []
    address = Path("page.html").resolve().as_uri()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda detail: events.append(detail))
    page.on("request", lambda request: request.url == address or events.append(request))

    def show(html):
        Path("page.html").write_text(html, encoding="utf-8")
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert events == []
        return page

    yield show
    page.close()


def drawn(page, selector):
    """How many charts under the selector take up room and hold a painted mark."""
    return page.eval_on_selector_all(
        f"{selector} svg",
        """charts => charts.filter(chart => chart.getBoundingClientRect().width > 200
            && [...chart.children].some(mark => getComputedStyle(mark).stroke != 'none')).length""",
    )


def backfilled(text):
    policy = {"rules": [{"id": text, "metric": "exact_label", "min": 0.7}]}
    files = [EXAMPLE / name for name in ("ungrouped.jsonl", "errored.jsonl")]
    Path("broken.jsonl").write_text("{")
    return cg.backfill([*files, "broken.jsonl"], policy=policy, workers=1).rows


def test_the_verdict_comes_first_then_why_and_what_to_do(open_page):
    page = open_page(cg.gate(EXAMPLE / "results.jsonl", EXAMPLE / "release.yaml").to_html())
    text = page.inner_text("body").replace("\xa0", " ")
    in_order = [
        "Blocked: not enough evidence",
        "Gate: BLOCK (exit 3)",
        "83.3% [65.2%, 94.6%]",
        "more clusters",
        "c06",
        "never decides",
        "[74.9%, 89.9%] would read “passed”",
        "90 / 108 observed · 0 missing · 0 excluded · 36 clusters · approximate",
        "sha256:",
    ]
    places = [text.index(phrase) for phrase in in_order]
    assert places == sorted(places)
    assert drawn(page, ".rule") == 1
    assert page.locator(".rule figure").bounding_box()["y"] < 740


@pytest.mark.parametrize(
    ("sources", "policy", "headline"),
    [
        (["candidate"], "release", "Allowed"),
        (["candidate", "baseline"], "compare", "Allowed"),
        (["baseline", "candidate"], "compare", "Blocked: a rule failed"),
    ],
)
def test_every_rule_and_slice_is_drawn(sources, policy, headline, open_page):
    decide = cg.gate if len(sources) == 1 else cg.compare
    result = decide(*(BOT / f"{name}.jsonl" for name in sources), BOT / f"{policy}.yaml")
    page = open_page(result.to_html())
    assert page.inner_text("h1") == headline
    assert drawn(page, ".rule") == len(result.decisions)
    assert drawn(page, ".metric") == len(result.metrics)
    assert page.inner_text(".rule .state") == ("Passed" if result.allowed else "Failed")


def test_dark_mode_recolours_the_charts_too(open_page):
    page = open_page(history().to_html())
    light = page.eval_on_selector_all("path", PAINT)
    page.emulate_media(color_scheme="dark")
    dark = page.eval_on_selector_all("path", PAINT)
    assert drawn(page, ".band") == 1
    assert all(before != after for before, after in zip(light, dark, strict=True))


def test_a_backfill_page_counts_outcomes_and_draws_each_rule(open_page):
    page = open_page(backfill_page(backfilled("floor")))
    assert page.inner_text("header").split("\n\n") == [
        "Backfill of 3 runs",
        "1 ERROR · 1 BLOCK · 1 ALLOW",
    ]
    assert drawn(page, ".band") == 1
    assert "passes above 70.0%" in page.inner_text("section")
    assert "floor: MANUAL_REVIEW" in page.inner_text("table")


@pytest.mark.parametrize(
    "make",
    [
        lambda text: everywhere(text).to_html(),
        lambda text: history(4, text).to_html(),
        lambda text: backfill_page(backfilled(text)),
        lambda text: Failure("Input error", text, 2).render(".html"),
    ],
    ids=["comparison", "history", "backfill", "error"],
)
def test_users_text_makes_no_element(make, open_page):
    harmless = open_page(make("x")).evaluate(ELEMENTS)
    page = open_page(make(HOSTILE + "w" * 5000))
    assert page.evaluate(ELEMENTS) == harmless
    text = page.inner_text("body")
    assert "<script>alert(2)</script>" in text
    assert not set(text) & set("\x1b\x00\u202e")


def test_a_page_for_a_million_cases_stays_under_2_mb():
    index = pl.int_range(1_000_000)
    cases = pl.select(
        id=index, group_id=index // 10, ok=index % 7 > 0, topic=(index // 10 % 8).cast(pl.String)
    )
    policy = {"rules": [{"id": "floor", "metric": "ok", "min": 0.8, "scope": "slice/topic=*"}]}
    assert len(cg.gate(cases, policy, failures=True).to_html().encode()) < 2_000_000


def test_so_does_one_of_long_lists_of_long_texts():
    page = everywhere("<&>" * 1000, copies=500).to_html()
    assert len(page.encode()) < 2_000_000
    assert "left out" in page
    assert len(history(20_000).to_html().encode()) < 2_000_000
