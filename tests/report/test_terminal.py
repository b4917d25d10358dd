from dataclasses import replace

import pytest
from tests.report.samples import (
    DIGEST,
    HOSTILE,
    METRIC,
    OPEN,
    RUN,
    everywhere,
    history,
    result,
)

from clustergate.model.states import Action, Reason
from clustergate.report.renderers.terminal import table


@pytest.mark.parametrize("columns", [20, 80, 200])
def test_figures_and_decisions_are_never_broken_by_wrapping(columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    lines = result().to_text().splitlines()
    assert "exact_label  83.3%  [65.2%, 94.6%]" in lines
    assert "  90 / 108 observed · 0 missing · 0 excluded · 36 clusters · approximate" in lines
    assert "label-floor: INSUFFICIENT_EVIDENCE (interval_overlaps_threshold)" in lines
    assert lines[-1] == "Gate: BLOCK (exit 3)"


def test_a_long_name_and_long_sentences_fit_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    unsupported = replace(
        METRIC,
        metric="a_metric_with_a_name_that_is_rather_long",
        lower=None,
        upper=None,
        no_interval=Reason.UNSUPPORTED_DEPENDENCE_STRUCTURE,
    )
    decision = replace(OPEN, explanation="word " * 60)
    text = result(metrics=(unsupported,), decisions=(decision,)).to_text()
    assert "83.3%  no interval: unsupported_dependence_structure" in text
    assert max(map(len, text.splitlines())) <= 80


def test_an_interval_inside_a_sentence_stays_on_one_line():
    for padding in range(25, 45):
        decision = replace(OPEN, explanation=f"{'w' * padding} [+1.3, +34.8], and more")
        assert "[+1.3, +34.8]" in result(decisions=(decision,)).to_text()


def test_everything_that_qualifies_a_decision_is_shown():
    run = replace(RUN, ungrouped=4, replicates=2, errors=3, error_examples=("c7: timed out",))
    warned = replace(OPEN, blocks=False, assumptions=("missing at random",))
    text = result(
        runs=(run,),
        decisions=(warned,),
        action=Action.WARN,
        exit_code=0,
        weighting="cluster",
        skipped_rules=("no-regression",),
        notes=("two queries have no labels",),
    ).to_text()
    for expected in (
        f"latest = {RUN.run_id} · support-bot",
        "2027-01-02 03:04:05 UTC",
        "4 ungrouped",
        "2 replicates",
        "3 errors",
        "c7: timed out",
        "weighting: cluster",
        "pass rate · design effect 3.06 · effective sample size 35",
        "Warning only",
        "Next: Add clusters",
        "Assumes: missing at random",
        "no-regression: SKIPPED",
        "Note: two queries have no labels",
        "Gate: WARN (exit 0)",
    ):
        assert expected in text


def test_a_comparison_gives_its_digest_and_names_unpaired_cases():
    text = everywhere("c9").to_text()
    assert text.startswith(f"Comparison {DIGEST}\n")
    assert "107 paired cases" in text
    assert "1 case only in the candidate: c9" in text


def test_users_text_can_neither_steer_the_terminal_nor_forge_the_verdict():
    text = everywhere(HOSTILE).to_text()
    assert text.replace("\n", "").isprintable()
    assert [line for line in text.splitlines() if line.startswith("Gate:")] == [
        "Gate: BLOCK (exit 3)"
    ]
    assert "[/]" in text


def test_colour_adds_nothing_but_colour():
    coloured = result().to_text(colour=True)
    assert "\x1b[1;31mGate: BLOCK (exit 3)\x1b[0m" in coloured
    assert "\x1b" not in result().to_text()


def test_a_history_is_a_table_that_fits_80_columns():
    lines = history(runs=4).to_text().splitlines()
    assert lines[1].split()[-4:] == ["80.0%", "[65.0%,", "90.0%]", "108"]
    assert lines[4] == "  nightly is damaged"
    assert max(map(len, lines)) <= 80


def test_table_columns_align_past_wide_characters():
    assert table(["a", "b"], [["日本", 1], ["x\ty", 2]]) == "a     b\n日本  1\nx\\ty  2"
