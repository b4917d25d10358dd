"""Inputs on which a careless gate ships a bad system, each beside ordinary work that must pass."""

import numpy as np
import polars as pl
import pytest
from tests.conftest import ROOT
from tests.suites import cases, policy, replicated, verdict

import clustergate as cg

OPEN = "INSUFFICIENT_EVIDENCE"
TABLES = ROOT / "tests" / "inputs" / "tables"
P95 = {"id": "p95", "type": "quantile", "source": "latency_ms", "quantile": 0.95}
NO_WORSE = {"kind": "non_inferiority", "margin": 0.05}


def named(name, scores, per_group=None, **columns):
    return cases(scores, per_group, **columns).rename({"score": name})


def hanging(share, per_group=None, error="timed out after 1 s", count=400):
    late = [case < share * count for case in range(count)]
    times = [None if hung else 100.0 + case % 50 for case, hung in enumerate(late)]
    return named("latency_ms", times, per_group, error=[error if hung else None for hung in late])


class TestErrors:
    @pytest.mark.parametrize(
        ("name", "score", "rule"),
        [
            ("toxic", False, {"max": 0.02}),
            ("toxic", False, {"max_failures": 0, "direction": "max"}),
            ("correct", True, {"min": 0.9}),
            ("latency_ms", 3.0, {"max": 500}),
        ],
    )
    def test_a_good_score_beside_an_error_is_missing(self, name, score, rule):
        frame = named(name, [score] * 400, error=["HTTP 500"] * 400)
        result = cg.gate(frame, policy({"metric": name, **rule}))
        assert (result.exit_code, result.metrics[0].missing) == (3, 400)

    @pytest.mark.parametrize(("score", "rule"), [(True, {"max": 0.02}), (False, {"min": 0.9})])
    def test_the_worst_score_beside_an_error_counts(self, score, rule):
        result = cg.gate(cases([score] * 400, error=["HTTP 500"] * 400), policy(rule))
        assert (result.exit_code, result.metrics[0].observed) == (1, 400)

    @pytest.mark.parametrize(("good", "direction"), [(1, "min"), (0, "max")])
    def test_an_errored_baseline_is_nothing_to_beat(self, good, direction):
        baseline = cases([1 - good] * 200, error=["HTTP 500"] * 200)
        rule = {"kind": "superiority", "direction": direction}
        assert not cg.compare(cases([good] * 200), baseline, policy(rule)).allowed

    def test_a_marker_or_a_late_time_beside_an_error_is_no_bad_input(self):
        frame = cases([4] * 99 + [-1], error=[None] * 99 + ["judge crashed"])
        assert cg.gate(frame, policy({"min": 3}), range="score=1:5").allowed

    @pytest.mark.parametrize("per_group", [None, 2])
    @pytest.mark.parametrize("declared", [{}, {"range": (0, 1000)}])
    @pytest.mark.parametrize(
        ("share", "accepts"), [(0.9, {}), (0.08, {"max_missing_fraction": 0.1})]
    )
    def test_a_time_out_is_slower_than_its_limit(self, share, accepts, declared, per_group):
        rules = policy({"metric": "p95", "max": 1000, **accepts}, metrics=[P95 | declared])
        assert not cg.gate(hanging(share, per_group), rules).allowed

    @pytest.mark.parametrize("error", ["APITimeoutError: Request timed out.", "DEADLINE_EXCEEDED"])
    def test_other_tools_time_outs_are_not_missing_at_random(self, error):
        rules = policy({"metric": "p95", "max": 1000, "max_missing_fraction": 0.1}, metrics=[P95])
        assert verdict(cg.gate(hanging(0.08, error=error), rules)) == (OPEN, "interval_unbounded")
        assert cg.gate(hanging(0.01, error=error), rules).allowed
        assert cg.gate(hanging(0.08, error="HTTP 503"), rules).allowed

    @pytest.mark.parametrize(("name", "is_time"), [("e2e", True), ("wait", True), ("cost", False)])
    def test_a_duration_need_not_be_named_as_one(self, name, is_time):
        frame, accepts = hanging(0.08).rename({"latency_ms": name}), {"max_missing_fraction": 0.1}
        tail = policy({"metric": "p95", "max": 1000} | accepts, metrics=[P95 | {"source": name}])
        mean = policy({"metric": name, "max": 180} | accepts)
        assert [cg.gate(frame, rules).allowed for rules in (tail, mean)] == [not is_time] * 2
        assert cg.gate(frame, mean, range=f"{name}=0:200").allowed
        assert not cg.gate(frame, mean, range=f"{name}=0:1000").allowed

    def test_many_time_outs_fail_a_ceiling_below_the_limit(self):
        result = cg.gate(hanging(0.2), policy({"metric": "p95", "max": 900}, metrics=[P95]))
        assert (result.exit_code, result.metrics[0].estimate) == (1, 1000)

    def test_a_mean_takes_time_outs_only_when_asked_and_then_at_the_limit(self):
        rule, frame = {"metric": "latency_ms", "max": 400}, hanging(0.05)
        strict = cg.gate(frame, policy(rule), range="latency_ms=0:1000")
        assert verdict(strict) == (OPEN, "missingness_unbounded")
        lenient = cg.gate(frame, policy(rule | {"max_missing_fraction": 0.1}))
        assert lenient.allowed
        assert lenient.metrics[0].estimate == pytest.approx(
            frame["latency_ms"].fill_null(1000).mean()
        )

    def test_a_mean_needs_to_know_the_limit(self):
        rules = policy({"metric": "latency_ms", "max": 400, "max_missing_fraction": 0.1})
        frame = hanging(0.05, error="Request timed out")
        assert "Declare the metric's range" in cg.gate(frame, rules).decisions[0].next_step
        assert cg.gate(frame, rules, range="latency_ms=0:1000").allowed
        assert not cg.gate(frame, rules, range="latency_ms=0:60000").allowed

    def test_a_baselines_time_outs_do_not_make_the_candidate_look_fast(self):
        rule = {"metric": "p95", "kind": "superiority", "direction": "max"}
        rules = policy(rule | {"max_missing_fraction": 0.5}, metrics=[P95])
        assert not cg.compare(hanging(0), hanging(0.3), rules).allowed


def spoil(frame, rng, how):
    """The frame with a few of its rows errored, timed out or deleted."""
    hit = pl.Series(rng.random(len(frame)) < rng.choice([0.01, 0.05, 0.3, 0.9]))
    if how == "delete":
        return frame.filter(~hit | (pl.int_range(pl.len()) == 0))
    error = "timed out after 1 s" if how == "time-out" else "HTTP 500"
    left = {"score": rng.choice([None, 0, 1]), "latency_ms": rng.choice([None, 1.0])}
    return frame.with_columns(
        *(pl.when(hit).then(value).otherwise(name).alias(name) for name, value in left.items()),
        error=pl.when(hit).then(pl.lit(error)),
    )


@pytest.mark.parametrize("seed", range(9))
def test_nothing_that_goes_wrong_turns_a_block_into_an_allow(seed):
    rng = np.random.default_rng(seed)
    per_group = [None, None, 3][seed % 3]

    def draw():
        times = rng.lognormal(5, 0.5, 300).clip(max=999)
        return cases((rng.random(300) < 0.85) * 1, per_group, latency_ms=times)

    own, baseline = draw(), draw()
    own.select(pl.col("^.*id$")).write_parquet("suite.parquet")
    metrics = [P95, {"id": "latency_ms", "range": (0, 1000), "direction": "max"}]
    settings = {"metrics": metrics}
    probes = [
        {"min": 0.5},
        {"max": 0.5},
        {"kind": "non_inferiority", "margin": 0.5},
        {"metric": "latency_ms", "max": 1},
        {"metric": "p95", "max": 1},
        {"metric": "p95", "kind": "non_inferiority", "margin": 1},
    ]
    for probe in probes:
        # Each rule is set just past what the whole runs support, so that it only just blocks.
        found = cg.compare(own, baseline, policy(probe, **settings)).decisions[0]
        edge = found.upper if found.direction == "max" else found.lower
        key = next(key for key in ("min", "max", "margin") if key in probe)
        if edge is None or (key == "margin" and (edge > 0) != (found.direction == "max")):
            continue
        rule = probe | {key: abs(edge) * {"min": 1.001, "max": 0.999, "margin": 0.9}[key]}
        assert not cg.compare(own, baseline, policy(rule, **settings)).allowed
        rules = [rule, rule | {"max_missing_fraction": 1}]
        how = rng.choice(["error", "time-out", "delete"])
        is_late = how == "time-out" and "metric" in probe and key == "max"
        runs = [own, baseline]
        side = rng.integers(2) if key == "margin" else 0
        runs[side] = spoil(runs[side], rng, how)
        for asked in rules[: 1 + is_late]:
            result = cg.compare(*runs, policy(asked, **settings), suite="suite.parquet")
            assert not result.allowed, (asked, how, side)


class TestClusters:
    @pytest.mark.parametrize(
        ("file", "metric", "column", "options"),
        [
            ("trials_uuid.json", "solved", "task_id", {"id": "uuid"}),
            ("repeated_examples.csv", "feedback.correct", "inputs.question", {}),
        ],
    )
    def test_repeats_under_fresh_ids_are_refused(self, file, metric, column, options):
        rules = policy({"metric": metric, "min": 0.7})
        with pytest.raises(cg.InputError, match=f"--group {column} "):
            cg.gate(TABLES / file, rules, **options)
        assert cg.gate(TABLES / file, rules, group=column, **options).exit_code == 3
        assert cg.gate(TABLES / file, rules, no_group=True, **options).allowed

    @pytest.mark.parametrize("stored", [False, True])
    @pytest.mark.parametrize("name", ["doc_id", "conv", "zeta"])
    @pytest.mark.parametrize("label", [str, int])
    def test_a_cluster_is_found_under_any_name(self, name, label, stored):
        groups = [case // 3 for case in range(108)]
        frame = cases([int(g % 6 > 0) for g in groups], **{name: [label(g) for g in groups]})
        source = cg.ingest(frame) if stored else frame
        with pytest.raises(cg.InputError, match=f"same '{name}' score alike"):
            cg.gate(source, policy({"min": 0.7}))
        assert cg.gate(source, policy({"min": 0.5})).allowed
        assert cg.gate(source, policy({"min": 0.7}, slices=name)).allowed

    def test_an_ids_prefix_earns_a_remark_whose_pattern_works(self):
        folder = ROOT / "data" / "worked-example"
        given = folder / "ungrouped.jsonl", folder / "release.yaml"
        result = cg.gate(*given)
        assert result.allowed
        pattern = result.decisions[0].assumptions[0].partition("--group-pattern ")[2][1:-2]
        assert cg.gate(*given, group_pattern=pattern).metrics[0].clusters == 36

    def test_unrelated_labels_and_other_measures_are_left_alone(self):
        refused = 0
        for seed in range(100):
            rng = np.random.default_rng(seed)
            count = rng.choice([100, 300])
            quality = rng.normal(size=count)
            labels = {
                f"l{n}": rng.integers(n, size=count) for n in (3, 10, 12, 20, 30, 50, 80, 150)
            }
            rating = np.rint(50 + 4 * (quality + rng.normal(0, 0.5, count)))
            frame = cases(quality > rng.choice([-2, -1, 0]), rating=rating, **labels)
            floor = cg.summarize(frame.select("id", "score")).metrics[0].lower - 0.001
            try:
                assert cg.gate(frame, policy({"min": floor})).allowed
            except cg.InputError:
                refused += 1
        assert refused <= 2


class TestTailsAndSlices:
    @pytest.mark.parametrize("groups", [{}, {"group_id": [case // 2 for case in range(200)]}])
    def test_a_quantile_is_of_calls(self, groups):
        frame = replicated([[3000] + [200] * 9] * 200, **groups).rename({"score": "latency_ms"})
        result = cg.gate(frame, policy({"metric": "p95", "max": 500}, metrics=[P95]))
        assert (result.exit_code, result.metrics[0].estimate) == (1, 3000)
        assert result.metrics[0].clusters == (100 if groups else 200)

    def test_a_difference_of_quantiles_is_of_calls(self):
        slow, fast = (
            replicated([tries] * 200).rename({"score": "latency_ms"})
            for tries in ([3000] + [200] * 9, [200] * 3)
        )
        rule = {"metric": "p95", "kind": "non_inferiority", "margin": 400, "direction": "max"}
        result = cg.compare(slow, fast, policy(rule, metrics=[P95]))
        assert (result.exit_code, result.metrics[0].estimate) == (1, 2800)

    @pytest.mark.parametrize("otherwise", [False, None])
    def test_a_slice_by_what_the_system_did_is_no_comparison(self, otherwise):
        harmful = [1] * 180 + [0] * 220
        own, baseline = (
            cases(harmful, refused=[True] * count + [otherwise] * (400 - count))
            for count in (316, 200)
        )
        with pytest.raises(cg.ConfigurationError, match="type: precision"):
            cg.compare(own, baseline, policy(NO_WORSE | {"scope": "slice/refused=true"}))
        shown = cg.compare(own, baseline, slice="refused").metrics
        assert not any(metric.difference for metric in shown if metric.scope != "global")

    @pytest.mark.parametrize(("first", "second"), [("true", "TRUE"), ("1", "1.0")])
    def test_a_scope_matches_as_a_filter_does(self, first, second):
        frame = cases([1] * 100 + [0] * 100, hard=[first] * 100 + [second] * 100)
        result = cg.gate(frame, policy({"min": 0.9, "scope": f"slice/hard={first}"}))
        assert (result.exit_code, result.decisions[0].estimate) == (1, 0.5)

    @pytest.mark.parametrize("blank", [None, " "])
    def test_cases_without_a_label_are_a_slice_too(self, blank):
        frame = cases([1] * 200 + [0] * 100, lang=["en", "de"] * 100 + [blank] * 100)
        result = cg.gate(frame, policy({"min": 0.9, "scope": "slice/lang=*"}))
        states = {decision.scope: decision.state for decision in result.decisions}
        assert states["slice/lang=(none)"] == "FAIL" and len(states) == 3


class TestDirection:
    TIMES = np.linspace(100, 200, 300)

    @pytest.mark.parametrize("name", ["latency_ms", "wait"])
    def test_a_metric_with_no_range_needs_one(self, name):
        runs = named(name, 3 * self.TIMES), named(name, self.TIMES)
        rule = {"metric": name, "kind": "non_inferiority", "margin": 50}
        with pytest.raises(cg.ConfigurationError, match="`direction: max`"):
            cg.compare(*runs, policy(rule))
        assert cg.compare(*runs, policy(rule | {"direction": "max"})).exit_code == 1
        declared = policy(rule, metrics=[{"id": name, "direction": "max"}])
        assert cg.compare(*runs, declared).exit_code == 1

    @pytest.mark.parametrize("name", ["toxic", "hasPII", "judge.hallucinated"])
    def test_a_name_may_say_otherwise(self, name):
        with pytest.raises(cg.ConfigurationError, match="its name suggests"):
            cg.gate(named(name, [True] * 50), policy({"metric": name, "max_failures": 0}))

    def test_a_ceiling_may_say_otherwise(self):
        with pytest.raises(cg.ConfigurationError, match="the rule 'r1' treats lower as better"):
            cg.gate(cases([True] * 50), policy({"max_failures": 0}, {"max": 0.1}))

    @pytest.mark.parametrize("name", ["correct", "not_toxic", "error_free", "harmless"])
    def test_an_ordinary_pass_rate_needs_none(self, name):
        assert cg.gate(
            named(name, [True] * 50), policy({"metric": name, "max_failures": 0})
        ).allowed


class TestUnits:
    RNG = np.random.default_rng(0)
    FRACTIONS = RNG.uniform(0.6, 0.9, 300)

    @pytest.mark.parametrize("limit", [5, 1])
    def test_a_threshold_in_percent_on_cells_in_percent(self, limit):
        frame = cases(["44%", "45%"] * 100)
        with pytest.raises(cg.ConfigurationError, match=f"would mean {limit}00%"):
            cg.gate(frame, policy({"max": limit}))
        assert cg.gate(frame, policy({"max": limit / 100})).exit_code == 1

    @pytest.mark.parametrize(
        ("scale", "margin", "direction", "slip"),
        [(0.002, 0.1, "max", "rise tenfold"), (1, 5, "min", "fall to zero")],
    )
    def test_a_margin_that_allows_anything(self, scale, margin, direction, slip):
        runs = cases(self.FRACTIONS[::-1] * scale), cases(self.FRACTIONS * scale)
        rule = {"kind": "non_inferiority", "direction": direction}
        with pytest.raises(cg.ConfigurationError, match=slip):
            cg.compare(*runs, policy(rule | {"margin": margin}))
        assert cg.compare(*runs, policy(rule | {"margin": 0.1 * scale})).allowed

    @pytest.mark.parametrize(("own", "other"), [(40, 1), (8, 1), (2, 2000)])
    def test_runs_in_different_units(self, own, other):
        runs = cases(self.FRACTIONS * own), cases(self.FRACTIONS * other)
        rules = policy({"kind": "superiority", "direction": "min" if own > other else "max"})
        with pytest.raises(cg.ConfigurationError, match="units may differ"):
            cg.compare(*runs, rules)
        assert cg.compare(*runs, rules, range={"score": (0, max(own, other))}).allowed

    @pytest.mark.parametrize("scores", [[0, 1, 0, -1], [0, -1], [2, 5, 3, -99]])
    def test_a_marker_among_scores(self, scores):
        frame = cases(scores * 100)
        with pytest.raises(cg.ConfigurationError, match="could not be graded"):
            cg.gate(frame, policy({"max": 0.9}))
        assert cg.gate(frame, policy({"max": 0.9}), range="score=-99:5").allowed

    @pytest.mark.parametrize("scores", [[1, 1, 1, -1] * 75, RNG.normal(1, 1, 300)])
    def test_signed_rewards_and_a_loose_ceiling_pass(self, scores):
        frame = cases(scores, latency_ms=self.FRACTIONS)
        assert cg.gate(frame, policy({"min": 0.1}, {"metric": "latency_ms", "max": 60_000})).allowed

    def test_the_same_ids_on_other_cases(self):
        def run(inputs, labels):
            return cases([1] * 200, input=[f"{inputs}{n}" for n in range(200)], expected=labels)

        baseline, letters = run("a", list("abcd") * 50), list("abcd") * 50
        assert cg.compare(run("b", letters), baseline, policy(NO_WORSE)).allowed
        for labels in (["e"] * 200, sorted(letters)):
            with pytest.raises(cg.InputError, match="share ids but not cases"):
                cg.compare(run("b", labels), baseline, policy(NO_WORSE))


class TestLeniency:
    @pytest.mark.parametrize(
        ("clusters", "settings", "columns", "code"),
        [
            (40, {"block_on": ["FAIL"], "allow_approximate_methods": False}, {}, 4),
            (19, {"warn_on": [OPEN]}, {}, 3),
            (40, {"warn_on": ["MANUAL_REVIEW"]}, {"time_order": range(120)}, 4),
        ],
    )
    def test_it_covers_doubt_and_never_a_clear_failure(self, clusters, settings, columns, code):
        for score, expected in ((0, code), (1, 0)):
            frame = cases([score] * 3 * clusters, 3, **columns)
            assert cg.gate(frame, policy({"min": 0.7}, **settings)).exit_code == expected

    @pytest.mark.parametrize(
        ("limit", "settings"), [({"max_group_change": 0.1}, {}), ({}, {"max_group_size": 2})]
    )
    def test_it_never_covers_a_violated_assumption(self, limit, settings):
        rules = policy(NO_WORSE | limit, warn_on=["MANUAL_REVIEW"], **settings)
        result = cg.compare(cases([0] * 3 + [1] * 117, 3), cases([1] * 120, 3), rules)
        assert result.exit_code == 4


@pytest.mark.parametrize("option", ["suite", "qrels"])
def test_an_empty_path_is_refused(option):
    with pytest.raises(cg.InputError, match=f"--{option} is empty"):
        cg.summarize(cases([1]), **{option: ""})
