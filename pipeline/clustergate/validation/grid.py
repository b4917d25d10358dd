"""The populations of the grid. Each makes a cell at each number of clusters."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from clustergate.validation import outcomes as o
from clustergate.validation.populations import Population

_RATE = {"type": "rate"}
_JUDGED = {"type": "mean", "range": (1, 10)}
_RANKED = {"type": "mean", "range": (0, 1)}
_OPEN = {"type": "mean"}
_MEDIAN = {"type": "quantile", "quantile": 0.5}
_P95 = {"type": "quantile", "quantile": 0.95}
_AUC = {"type": "roc_auc", "label": "label"}
_RATIO = {"type": "ratio", "numerator": "score", "denominator": "per"}
_UNEVEN = ("uniform", "log-normal 0.9", "log-normal 1.4")
_EVERY_SIZE = ("independent", "equal", *_UNEVEN)
_NOTHING = o.rare(0.0)
# For each method, a population in which it errs about as often as it ever does.
_TYPICAL = (
    "rate 0.8; independent",
    "unrelated runs, correlation 1; independent",
    "rate 0.8, correlation 1; uniform",
    "unrelated runs, correlation 1; uniform",
    "signed rewards; uniform",
    "latency σ 1.0, 3% fivefold, paired; uniform",
    "f1, 50% positive; equal",
    "precision, 50% positive, paired; equal",
    "ratio, cost per success at 0.6; equal",
    "ratio, cost per success at 0.6 against 0.5; equal",
    "p50 latency; independent",
    "p50 latency; uniform",
    "p50 latency, paired; uniform",
    "AUC 0.75; uniform",
    "AUC 0.75, paired; uniform",
)


def _across(
    name: str, metric: Mapping[str, Any], outcome: o.Outcome, sizes: tuple[str, ...] = _EVERY_SIZE
) -> Iterator[Population]:
    return (Population(name=name, sizes=size, metric=metric, outcome=outcome) for size in sizes)


def _rates() -> Iterator[Population]:
    for mean in (0.5, 0.8, 0.98):
        yield from _across(f"rate {mean}", _RATE, o.beta_binomial(mean, 0))
        for correlation in (0.3, 1):
            name = f"rate {mean}, correlation {correlation}"
            yield from _across(name, _RATE, o.beta_binomial(mean, correlation), _EVERY_SIZE[1:])
    for share in (0.015, 0.03, 0.05):
        yield from _across(f"{share:.1%} fail", _RATE, o.failing(o.rare(share)), _EVERY_SIZE[1:])
        yield from _across(f"{share:.1%} regress", _RATE, o.regressing(o.rare(share)))
    for share in (0.01, 0.05):
        event = o.longest(share)
        yield from _across(f"longest {share:.0%} fail", _RATE, o.failing(event), _UNEVEN)
        yield from _across(f"longest {share:.0%} regress", _RATE, o.regressing(event), _UNEVEN)
    yield from _across("0.5% of turns break", _RATE, o.failing(o.per_turn(0.005)), _UNEVEN)
    yield from _across("0.5% of turns regress", _RATE, o.regressing(o.per_turn(0.005)), _UNEVEN)
    yield from _across("rate falls with size", _RATE, o.falling_with_size, _UNEVEN)
    yield from _across("regression grows with size", _RATE, o.regressing_with_size, _UNEVEN)
    yield from _across("rerun at 0.5", _RATE, o.rerun(0.5, 0.3, 0))
    yield from _across("rerun at 0.98, 5% worse", _RATE, o.rerun(0.98, 0.3, -0.05))
    yield from _across("unrelated runs, correlation 1", _RATE, o.unrelated_runs)
    yield from _across("2% of cases flip", _RATE, o.regressing(_NOTHING, flips=0.02))


def _replicates_and_means() -> Iterator[Population]:
    some = o.rare(0.03)
    yield from _across("replicates, 3% fail", _RATE, o.replicated(0.9, some))
    yield from _across("replicates, 3% regress", _RATE, o.replicated(0.9, some, paired=True))
    yield from _across("pass^2", {"type": "pass_all_k", "k": 2}, o.replicated(0.5, _NOTHING))
    yield from _across("pass@3, 3% fail", {"type": "pass_at_k", "k": 3}, o.replicated(0.7, some))
    yield from _across("judge scores, 3% fail", _JUDGED, o.judged(some))
    yield from _across("judge scores, 3% regress", _JUDGED, o.judged(some, paired=True))
    yield from _across("ranking scores", _RANKED, o.ranked())
    yield from _across("ranking scores, paired", _RANKED, o.ranked(paired=True))


def _open_means() -> Iterator[Population]:
    for paired, suffix in ((False, ""), (True, ", paired")):
        for sigma in (0.3, 1.0):
            outcome = o.latency(sigma, _NOTHING, paired=paired)
            yield from _across(f"latency σ {sigma}{suffix}", _OPEN, outcome)
        slow = o.latency(0.3, o.longest(0.05), 2, paired)
        yield from _across(f"latency, longest 5% twofold{suffix}", _OPEN, slow, _UNEVEN)
        yield from _across(f"signed rewards{suffix}", _OPEN, o.rewards(paired), _EVERY_SIZE[:4])
    for sigma in (0.3, 1.0):
        fivefold = o.latency(sigma, o.rare(0.03), 5, paired=True)
        for population in _across(f"latency σ {sigma}, 3% fivefold, paired", _OPEN, fivefold):
            # These err most where a suite holds a few slow clusters but none that is large.
            yield replace(population, cluster_counts=(10, 20, 36, 100, 200, 400))


def _quantiles() -> Iterator[Population]:
    for name, metric in (("p50", _MEDIAN), ("p95", _P95)):
        yield from _across(f"{name} latency", metric, o.latency(1.0, _NOTHING))
        slow = o.latency(0.3, o.longest(0.05), 10)
        yield from _across(f"{name}, longest 5% tenfold", metric, slow, _UNEVEN)
        paired = o.latency(1.0, _NOTHING, paired=True)
        yield from _across(f"{name} latency, paired", metric, paired)
        slower = o.latency(0.3, o.longest(0.05), 10, paired=True)
        yield from _across(f"{name}, longest 5% tenfold, paired", metric, slower, _UNEVEN[::2])
    few = ("independent", "equal")
    yield from _across("p95, 5% tenfold", _P95, o.latency(0.3, o.rare(0.05), 10), few)
    yield from _across("p95, 5% tenfold, paired", _P95, o.latency(0.3, o.rare(0.05), 10, True), few)
    yield from _across("p50 of tied scores", _MEDIAN, o.judged(_NOTHING), few)
    yield from _across("p50 of tied scores, paired", _MEDIAN, o.judged(o.rare(0.05), True), few)


def _aucs() -> Iterator[Population]:
    for paired, suffix in ((False, ""), (True, ", paired")):
        yield from _across(f"AUC 0.75{suffix}", _AUC, o.classified(0.5, 1.0, _NOTHING, paired))
        some = o.classified(0.15, 3.0, o.rare(0.03), paired)
        yield from _across(f"AUC 0.98, 15% positive, 3% backwards{suffix}", _AUC, some)
        scarce = o.classified(0.02, 2.0, _NOTHING, paired)
        yield from _across(f"AUC 0.92, 2% positive{suffix}", _AUC, scarce, _EVERY_SIZE[:1])
        long = o.classified(0.5, 3.0, o.longest(0.05), paired)
        yield from _across(f"AUC 0.98, longest 5% backwards{suffix}", _AUC, long, _UNEVEN[::2])
        wrong = o.confidently_wrong(0.3, o.rare(0.03), paired)
        yield from _across(f"AUC, 3% confidently wrong{suffix}", _AUC, wrong, _EVERY_SIZE[:3])


def _long_tails() -> Iterator[Population]:
    """Each as it is, and with the declaration that extends the claim to the whole population."""
    event, odd = o.longest(0.02), ("Pareto", "two-mode")
    for population in (
        *_across("longest 2% fail", _RATE, o.failing(event), odd),
        *_across("longest 2% regress", _RATE, o.regressing(event), odd),
        *_across("p95, longest 2% tenfold", _P95, o.latency(0.3, event, 10), odd),
        *_across(
            "p50, longest 2% tenfold, paired", _MEDIAN, o.latency(0.3, event, 10, True), odd[1:]
        ),
        *_across("AUC, longest 2% backwards", _AUC, o.classified(0.5, 3.0, event), odd[1:]),
    ):
        yield population
        yield replace(population, declares="max_group_size")
    for paired, suffix in ((False, ""), (True, ", paired")):
        tenfold = o.latency(0.3, o.rare(0.03), 10, paired)
        for population in _across(f"latency, 3% tenfold{suffix}", _OPEN, tenfold, _EVERY_SIZE[:2]):
            yield population
            yield replace(population, declares="range")


def _ratios() -> Iterator[Population]:
    some, sizes = o.rare(0.03), ("independent", "equal", "log-normal 0.9")
    for paired, suffix in ((False, ""), (True, ", paired")):
        for kind in ("precision", "recall", "f1"):
            metric = {"type": kind, "label": "label"}
            for name, outcome, where in (
                ("50% positive", o.predicted(0.5, 1.5, _NOTHING, paired), sizes),
                ("5% positive", o.predicted(0.05, 3.0, _NOTHING, paired), sizes),
                ("3% backwards", o.predicted(0.15, 4.0, some, paired), sizes[:2]),
                ("longest 5% backwards", o.predicted(0.3, 4.0, o.longest(0.05), paired), sizes[2:]),
            ):
                yield from _across(f"{kind}, {name}{suffix}", metric, outcome, where)
        for name, event in (("", _NOTHING), (", 3% garbled", some)):
            errors = o.word_errors(event, paired)
            yield from _across(f"ratio, word errors{name}{suffix}", _RATIO, errors, sizes)
        rates = o.rerun(0.8, 0.3, -0.05) if paired else o.beta_binomial(0.8, 0.3)
        rate, mean = ({**metric, "weight": "weight"} for metric in (_RATE, _OPEN))
        for name, metric, outcome in (
            ("rate", rate, o.weighted(rates, 1.0)),
            ("rate, heaviest 1% fail", rate, o.weighted(rates, 1.5, worst=True)),
            ("latency", mean, o.weighted(o.latency(1.0, _NOTHING, paired=paired), 1.0)),
            ("rewards", mean, o.weighted(o.rewards(paired), 0.5)),
        ):
            yield from _across(f"weight, {name}{suffix}", metric, outcome, sizes[::2])
    for chances in ((0.6,), (0.05,), (0.6, 0.5), (0.03, 0.6), (0.3, 0.05)):
        name = f"ratio, cost per success at {' against '.join(map(str, chances))}"
        yield from _across(name, _RATIO, o.cost_per_success(*chances), sizes)


def _per_cluster() -> Iterator[Population]:
    some, sizes = o.rare(0.03), ("uniform", "log-normal 0.9")
    for how, metric, alone, paired in (
        ("all", _RATE, o.failing(some), o.regressing(some, flips=0.02)),
        ("any", _RATE, o.beta_binomial(0.3, 0.3), o.rerun(0.3, 0.3, -0.05)),
        ("mean", _JUDGED, o.judged(some), o.judged(some, paired=True)),
        ("sum", _OPEN, o.latency(0.3, _NOTHING), o.latency(0.3, some, 2, paired=True)),
    ):
        yield from _across(f"per_cluster {how}", {**metric, "per_cluster": how}, alone, sizes)
        yield from _across(
            f"per_cluster {how}, paired", {**metric, "per_cluster": how}, paired, sizes
        )


def simulated_populations() -> list[Population]:
    plain = [*_rates(), *_replicates_and_means(), *_open_means(), *_quantiles(), *_aucs()]
    plain += [*_long_tails(), *_ratios(), *_per_cluster()]
    by_title = {population.title: population for population in plain}
    alike = [
        replace(by_title[f"{name}; log-normal 1.4"], weighting="cluster")
        for name in (
            *("rate 0.5, correlation 0.3", "3.0% fail", "longest 5% fail", "3.0% regress"),
            *("longest 5% regress", "latency σ 1.0", "latency σ 0.3, 3% fivefold, paired"),
            *("p95 latency", "p50 latency, paired"),
        )
    ]
    limited = [
        replace(by_title[f"{name}; {sizes}"], declares="max_group_change")
        for name in ("ranking scores, paired", "latency σ 0.3, 3% fivefold, paired")
        for sizes in ("independent", "equal", "log-normal 0.9")
    ]
    declared = [
        replace(by_title[f"{name}{suffix}; log-normal 0.9"], declares="max_group_size")
        for name in ("f1, longest 5% backwards", "ratio, word errors, 3% garbled")
        for suffix in ("", ", paired")
    ]
    relative = [
        replace(by_title[title], baseline_factor=factor, cluster_counts=(20, 100, 400))
        for title, factor in (
            ("rerun at 0.5; independent", 0.9),
            ("3.0% regress; uniform", 0.9),
            ("latency σ 0.3, 3% fivefold, paired; independent", 1.1),
            ("latency σ 1.0, paired; log-normal 0.9", 1.5),
            ("f1, 50% positive, paired; equal", 0.9),
            ("ratio, word errors, 3% garbled, paired; independent", 1.1),
            ("p50 latency, paired; independent", 1.1),
            ("AUC 0.75, paired; independent", 0.9),
        )
    ]
    typical = [by_title[title] for title in _TYPICAL]
    levels = [
        replace(population, confidence=confidence, cluster_counts=(20, 100, 400))
        for population in typical
        for confidence in (0.9, 0.99)
    ]
    missing = [
        replace(
            population,
            name=f"{population.name}, 10% missing",
            outcome=o.losing(population.outcome, 0.1),
            cluster_counts=(20, 100, 400),
        )
        for population in typical
        if population.outcome and population.sizes != "independent"
    ]
    controls = [
        replace(by_title[title], role="control", control=control, cluster_counts=(20, 36, 100))
        for title in ("rate 0.5, correlation 0.3; equal", "3.0% fail; equal", "3.0% regress; equal")
        for control in ("t_interval", "bootstrap_alone")
    ]
    return [*plain, *alike, *limited, *declared, *relative, *levels, *missing, *controls]


def quick_populations() -> list[Population]:
    """One cell for each interval method and control, seeded exactly as in the full grid."""
    chosen = [*_TYPICAL, "3.0% fail; equal; t_interval", "3.0% fail; equal; bootstrap_alone"]
    return [
        replace(population, cluster_counts=(36,))
        for population in simulated_populations()
        if population.title in chosen
    ]
