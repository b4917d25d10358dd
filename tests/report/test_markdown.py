from dataclasses import replace

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from tests.report.samples import HOSTILE, OPEN, PASSED, everywhere, history, result

from clustergate.report.failure import Failure
from clustergate.report.text import name

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
INVISIBLE = str.maketrans("", "", "\u200b\u200e")
PIECES = [*"\\`*_[]()<>|~$&@#!-+:. \nab1", "[1, 2]", "&lt;", "http://a.b", "www.a.b", "<b>", "__"]
MARKUP = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)


def structure(markdown):
    """Every element that a renderer would make, without its text."""
    tokens = [part for token in PARSER.parse(markdown) for part in token.children or [token]]
    return [token.type for token in tokens if token.type != "text"]


def words(markdown):
    inline = [token for token in PARSER.parse(markdown) if token.children]
    return ["".join(part.content for part in t.children).translate(INVISIBLE) for t in inline]


def test_it_opens_with_the_verdict_and_keeps_the_figures_as_printed():
    markdown = result(decisions=(PASSED, OPEN)).to_markdown()
    assert markdown.startswith("## ❓ Blocked: not enough evidence\n\n**Gate: BLOCK (exit 3)**")
    assert markdown.index("**label-floor**") < markdown.index("**low-floor**")
    assert "| exact_label | 83.3%  [65.2%, 94.6%] | 90 / 108 observed" in markdown
    assert "`clustergate plan`" in markdown


@given(MARKUP)
@example(HOSTILE)
def test_users_text_makes_no_element_and_reads_as_it_was_written(text):
    text = f"{text}x".strip()
    markdown = everywhere(text).to_markdown()
    lines = "x" + "\nx" * text.count("\n")  # A payload's line breaks are kept.
    assert structure(markdown) == structure(everywhere(lines).to_markdown())
    assert f"❌ {name(text)}: regressed · false, was true" in words(markdown)
    assert structure(history(3, text).to_markdown()) == structure(history(3).to_markdown())
    failure = Failure("Input error", text.replace("\n", " "), 2).render(".md")
    assert structure(failure) == structure(Failure("Input error", "x", 2).render(".md"))


def test_users_text_notifies_nobody_and_links_nowhere():
    markdown = everywhere("@team #12 http://example.com www.example.com").to_markdown()
    for live in ("@team", "#12", "http://", "www.example"):
        assert live not in markdown


def test_a_huge_result_fits_a_comment_and_keeps_what_blocks():
    assert len(everywhere("<&>" * 1000, copies=500).to_markdown().encode()) < 65_536
    many = [replace(PASSED, rule_id=f"rule-{index}") for index in range(2000)]
    markdown = result(decisions=(*many, OPEN)).to_markdown()
    assert "**label-floor**" in markdown
    assert "left out" in markdown
