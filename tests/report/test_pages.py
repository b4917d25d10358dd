"""The HTML pages, as a browser shows them."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from tests.conftest import ROOT
from tests.report.samples import HOSTILE, OPEN, backfill_page, everywhere, history, result

import clustergate as cg
from clustergate.model.states import State
from clustergate.report.failure import Failure
from clustergate.report.frames import decision_row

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


# Whatever sticks out of its card or the window, or hides part of what it holds.
CUT_OFF = """() => {
    document.querySelectorAll('details').forEach(fold => fold.open = true);
    return [...document.querySelectorAll('main *:not(path)')].filter(element => {
        const frame = (element.parentElement.closest('.card, .verdict') ?? document.body)
            .getBoundingClientRect();
        const contents = document.createRange();
        contents.selectNodeContents(element);
        const boxes = [element, contents].map(part => part.getBoundingClientRect());
        const hides = getComputedStyle(element).overflow != 'visible'
            && (element.scrollWidth > element.clientWidth + 1
                || element.scrollHeight > element.clientHeight + 1);
        return hides || boxes.some(box => box.width > 0
            && (box.left < frame.left - 1 || box.right > frame.right + 1));
    }).map(element => element.outerHTML.slice(0, 120));
}"""
HEBREW = "רצפת איכות"
UUID = "6f1e0c52-7a43-4b0e-9d55-1c2b3a4d5e6f"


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
        "c06, c12",
        "more clusters",
        "The cases behind the block",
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
    found = decide(*(BOT / f"{name}.jsonl" for name in sources), BOT / f"{policy}.yaml")
    page = open_page(found.to_html())
    assert page.inner_text("h1") == headline
    assert drawn(page, ".rule") == len(found.decisions)
    assert drawn(page, ".metric") == len(found.metrics)
    assert page.inner_text(".rule .state") == ("Passed" if found.allowed else "Failed")


def test_dark_mode_recolours_the_charts_too(open_page):
    page = open_page(history().to_html())
    light = page.eval_on_selector_all("path", PAINT)
    page.emulate_media(color_scheme="dark")
    dark = page.eval_on_selector_all("path", PAINT)
    assert drawn(page, ".band") == 1
    assert all(before != after for before, after in zip(light, dark, strict=True))


def test_a_backfill_page_counts_outcomes_and_draws_each_rule(open_page):
    page = open_page(backfill_page(backfilled("floor")))
    assert "Backfill of 3 runs\n\n1 ERROR · 1 BLOCK · 1 ALLOW" in page.inner_text("header")
    assert page.locator("tbody.marked").count() == 2
    assert drawn(page, ".band") == 1
    assert "passes above 70.0%" in page.inner_text("section:has(.band)")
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
    harmless = open_page(make("x\nx\n" + "x" * 5000)).evaluate(ELEMENTS)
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


def awkward_pages(text):
    """Every kind of page, with `text` for each name."""
    rng = np.random.default_rng(0)

    def run(skill):
        turn = np.arange(120)
        return pl.DataFrame(
            {
                "id": [f"{UUID}-{n}" for n in turn],
                "group_id": [f"{text}{UUID}{n // 3}" for n in turn],
                text: rng.random(120) < skill,
                "cost": rng.random(120) * 1e9,
                "topic": [f"{text}{n // 3 % 4}" for n in turn],
                "input": [text] * 120,
                "output": [f"{text}\n" * (1 + n % 9) for n in turn],
            }
        )

    rules = [
        {"id": text, "metric": text, "min": 0.9},
        {"id": f"{text} 2", "metric": text, "min": 0.01, "scope": "slice/topic=*"},
    ]
    policy = {"allow_approximate_methods": True, "min_clusters": 10, "rules": rules}
    same = {"id": "same", "metric": "cost", "kind": "equivalence", "margin": 123456789.123}
    test = {"kind": "no_regression", "max_loss": 0.1, "tolerance": 0.01, "scope": "slice/topic=*"}
    nightly = {"rules": [{"id": text, "metric": text} | test]}
    runs = [run(0.6), run(0.9)]
    return {
        "show": cg.summarize(runs[0], slice="topic", failures=True).to_html(),
        "gate": cg.gate(runs[0], policy, where={"topic": f"{text}0"}).to_html(),
        "compare": cg.compare(*runs, policy | {"rules": [*rules, same]}, failures=True).to_html(),
        "nightly": cg.compare(runs[0], [runs[1], run(0.9)], nightly, failures=True).to_html(),
        "rank": cg.rank({f"{text}{n}": runs[n] for n in (0, 1)}, text).to_html(),
        "plan": cg.plan(runs[0], policy).to_html(),
        "history": history(60, text).to_html(),
        "backfill": backfill_page(backfilled(text)),
        "error": Failure("Input error", text, 2).render(".html"),
    }


def test_nothing_is_cut_off_on_any_page_at_any_width(open_page):
    for kind, html in awkward_pages(f"{HEBREW}_{'a_long_name_' * 8}{UUID}").items():
        page = open_page(html)
        for width in (1280, 820, 360):
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate(CUT_OFF) == [], (kind, width)
        for output in page.query_selector_all(".sides dd")[:5]:
            assert output.bounding_box()["width"] > 230


def test_right_to_left_names_keep_their_places_in_the_verdict(open_page):
    blocking = [replace(OPEN, rule_id=name) for name in ("אחד", "שתיים")]
    page = open_page(result(decisions=blocking).to_html())
    page.set_viewport_size({"width": 1280, "height": 740})
    lefts = page.eval_on_selector(
        ".detail",
        """(line, words) => words.map(word => {
            const range = document.createRange(), start = line.firstChild.data.indexOf(word);
            range.setStart(line.firstChild, start);
            range.setEnd(line.firstChild, start + word.length);
            return range.getBoundingClientRect().left;
        })""",
        ["Blocking", "אחד", "שתיים", "0 of", "passed"],
    )
    assert lefts == sorted(lefts)


def test_a_long_output_keeps_its_lines_and_opens(open_page):
    output = "\n".join(f"line {number}" for number in range(40))
    cases = pl.DataFrame({"id": ["a"], "ok": [False], "output": [output]})
    page = open_page(cg.summarize(cases, failures=True).to_html())
    text = page.locator(".long > div").first
    folded = text.bounding_box()["height"]
    page.locator(".long summary").first.click()
    assert text.bounding_box()["height"] == pytest.approx(folded * 10, rel=0.05)
    assert text.inner_text() == output


def test_the_first_screen_of_a_years_backfill_names_the_regression(open_page):
    """Among 14 slices, with chance blocks, a slice that always blocks, and nights that errored."""
    rng, start, rows = np.random.default_rng(1), datetime(2026, 1, 1, 2, tzinfo=UTC), []
    for night in range(365):
        run = {"run_id": f"run_{night}", "source": f"run_{night}", "name": "nightly"}
        run["time"] = start + timedelta(night)
        if night in (50, 199):
            rows.append(run | {"state": "ERROR", "error": "damaged"})
            continue
        truths = [0.72, *[0.88] * 12, 0.55 if night >= 200 else 0.88]
        decisions = [floor(f"t{n:02}", rng.normal(p, 0.03)) for n, p in enumerate(truths)]
        rows += [run | decision_row(decision) | {"action": "BLOCK"} for decision in decisions]
    schema = backfilled("floor").schema
    page = open_page(backfill_page(pl.from_dicts(rows, schema)))
    lead = page.locator(".item").first
    assert "2026-07-20 02:00: label-floor [topic=t13]" in lead.inner_text()
    assert lead.bounding_box()["y"] + lead.bounding_box()["height"] < 740
    assert "[topic=t13]" in page.locator("section:has(.band)").first.inner_text()
    assert "2026-07-19" in page.inner_text("header")


def test_a_rule_that_always_blocked_is_dated_by_its_fall_and_not_by_its_first_run():
    start = datetime(2026, 1, 1, tzinfo=UTC)
    rows = [
        {"source": str(night), "time": start + timedelta(night), "action": "BLOCK"}
        | decision_row(floor("tax", estimate))
        for night, estimate in enumerate([0.78, 0.76, 0.78, 0.7, 0.71])
    ]
    page = backfill_page(pl.from_dicts(rows, backfilled("floor").schema))
    assert "2026-01-04 00:00: label-floor [topic=tax]" in page


def floor(topic, estimate):
    lower, upper = estimate - 0.1, estimate + 0.1
    state = State.PASS if lower >= 0.7 else State.FAIL if upper < 0.7 else OPEN.state
    figures = {"estimate": estimate, "lower": lower, "upper": upper, "state": state}
    return replace(OPEN, scope=f"slice/topic={topic}", blocks=state != State.PASS, **figures)
