import pytest

import clustergate as cg

pytestmark = pytest.mark.usefixtures("worked_example")

GROUPED = (
    "83.3%",
    "[65.2%, 94.6%]",
    "90 / 108 observed · 0 missing · 0 excluded · 36 clusters · approximate\n",
)
ERRORED = (
    "82.9%",
    "[64.3%, 94.5%]",
    "87 / 105 observed · 3 missing · 0 excluded · 35 clusters · approximate\n",
)
UNGROUPED = ("83.3%", "[74.9%, 89.9%]", "90 / 108 observed · 0 missing · 0 excluded\n")
UNSUPPORTED = ("83.3%", "no interval: unsupported_dependence_structure")
ROWS = [
    ("ungrouped", "no-opt-in", UNGROUPED, "PASS (lower_bound_meets_minimum)", 0),
    ("results", "release", GROUPED, "INSUFFICIENT_EVIDENCE (interval_overlaps_threshold)", 3),
    ("results", "no-opt-in", GROUPED, "MANUAL_REVIEW (approximate_method_not_permitted)", 4),
    ("errored", "release", ERRORED, "INSUFFICIENT_EVIDENCE (missingness_unbounded)", 3),
    ("errored", "tolerant", ERRORED, "PASS (lower_bound_meets_minimum)", 0),
    ("time-ordered", "release", UNSUPPORTED, "MANUAL_REVIEW (unsupported_dependence_structure)", 4),
]


def assert_prints(text, parts, code):
    for part in parts:
        assert part in text
    assert text.rstrip().endswith(f"Gate: {'BLOCK' if code else 'ALLOW'} (exit {code})")


@pytest.mark.parametrize(("results", "policy", "row", "decision", "code"), ROWS)
def test_each_row_from_a_file_from_the_store_and_in_python(
    cli, results, policy, row, decision, code
):
    results, policy = f"{results}.jsonl", f"{policy}.yaml"
    parts = (*row, f"label-floor: {decision}")
    assert cli("ingest", results).code == 0
    for source in (results, "latest"):
        printed, result = cli("gate", source, "--policy", policy), cg.gate(source, policy)
        assert (printed.code, result.exit_code, result.allowed) == (code, code, code == 0)
        assert_prints(printed.out, parts, code)
        assert_prints(repr(result), parts, code)
        assert cli("gate", source, "--policy", policy, "--json").document == result.to_dict()


def test_the_comparison(cli):
    sources = ("candidate.jsonl", "results.jsonl")
    parts = ("+16.7 points", "[+1.3, +34.8]", "108 paired · 0 missing · 0 excluded", "sha256:")
    printed = cli("compare", *sources, "--policy", "compare.yaml")
    assert printed.code == 0
    for text in (printed.out, repr(cg.compare(*sources, "compare.yaml"))):
        assert_prints(text, (*parts, "no-regression: PASS"), 0)


def test_the_json_document(cli):
    document = cli("gate", "results.jsonl", "--policy", "release.yaml", "--json").document
    head = {"schema_version": 1, "run_id": None, "action": "BLOCK", "exit_code": 3}
    metric = {"metric": "exact_label", "scope": "global", "approximate": True, "clusters": 36}
    metric |= {"observed": 108, "missing": 0, "excluded": 0, "standard_error": 0.063}
    metric |= {"estimate": 0.8333, "lower": 0.6526, "upper": 0.9457}
    decision = {"rule_id": "label-floor", "metric": "exact_label", "covered_size": 3}
    decision |= {"state": "INSUFFICIENT_EVIDENCE", "reasons": ["interval_overlaps_threshold"]}
    assert {key: document[key] for key in head} == head
    assert {key: document["metrics"][0][key] for key in metric} == pytest.approx(metric, abs=1e-4)
    assert {key: document["decisions"][0][key] for key in decision} == decision


def test_a_run_shows_the_grouped_row_and_an_interval_for_median_latency(cli):
    assert_prints(cli("run").out, GROUPED, 3)
    latency = {metric.metric: metric for metric in cg.summarize("latest").metrics}["latency_p50"]
    assert latency.lower <= latency.estimate <= latency.upper


def test_too_low_a_cluster_floor(cli):
    message = "p5.yaml: min_clusters: Input should be greater than or equal to 10"
    printed = cli("gate", "results.jsonl", "--policy", "p5.yaml")
    assert printed == (2, "", f"Configuration error: {message}\n")
    with pytest.raises(cg.ConfigurationError) as raised:
        cg.gate("results.jsonl", "p5.yaml")
    assert str(raised.value) == message
