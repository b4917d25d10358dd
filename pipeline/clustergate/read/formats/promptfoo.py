"""promptfoo's output, versions 1 to 3. A test's variables identify its case."""

import hashlib
import json
import math
from collections import Counter, defaultdict
from dataclasses import replace
from statistics import mode
from typing import Any

import polars as pl

from clustergate.model.cases import ERROR, GROUP, ID, PLANNED, REPLICATE, excluded_column
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.read.formats.json_text import Record
from clustergate.read.formats.promptfoo_plan import PROVIDER_ERROR, unreached_tests
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.formats.tool_output import laid_out_by, score_name, without_empty
from clustergate.read.table import Table

_LONGEST_ID = 80
_PROMPT_COLUMNS = ("prompt", "prompt_number", "column")
_SYSTEM_COLUMNS = ("provider", "provider_label", *_PROMPT_COLUMNS)
_LABELS = (*_SYSTEM_COLUMNS, "description", "vars")
_MEASURES = {"success": "success", "score": "score", "latency_ms": "latencyMs", "cost": "cost"}


def is_result(row: object) -> bool:
    if not (isinstance(row, dict) and "success" in row and isinstance(row.get("prompt"), dict)):
        return False
    return "vars" in row or "testCase" in row


def results_of(document: Record) -> Record | None:
    """The object that holds the rows: the document itself, or its `results`."""
    inner = document.get("results")
    summary = inner if isinstance(inner, dict) else document
    rows = summary.get("results")
    return summary if isinstance(rows, list) and rows and is_result(rows[0]) else None


def from_results(document: Record, summary: Record, origin: str, options: Options) -> Table:
    with laid_out_by("promptfoo", origin):
        results = summary["results"]
        results = results + unreached_tests(document, results, origin)
        prompts = _prompt_numbers(summary)
        repeats: Counter[tuple[Any, ...]] = Counter()
        rows, named = [], dict[str, None]()
        for result, test in zip(results, _test_names(results), strict=True):
            row = {ID: test} | _labels(result, prompts)
            key = (test, row["provider"], row["provider_label"], row["prompt"], row["column"])
            repeats[key] += 1
            ungraded = _grader_failures(result.get("gradingResult") or {})
            scores = (result.get("namedScores") or {}) | _blank_scores(ungraded)
            scores = {score_name(n, (*_LABELS, *_MEASURES)): v for n, v in scores.items()}
            named |= dict.fromkeys(scores)
            measures = {name: result.get(theirs) for name, theirs in _MEASURES.items()} | scores
            error = _provider_error(result) or _grader_error(result, ungraded)
            # promptfoo scores an error as 0, but the case gave no result.
            outcome = dict.fromkeys(measures) if error else measures
            rows.append(row | outcome | {REPLICATE: repeats[key], ERROR: error})
    table = from_records(numbered(rows), origin, options.columns, "result")
    frame = without_empty(table.frame, ("score", "latency_ms", "cost", *_LABELS))
    if max(repeats.values()) == 1:
        frame = frame.drop(REPLICATE)
    else:
        # A test that is listed twice does not make a second try of every other test missing.
        usual = (document.get("runtimeOptions") or {}).get("repeat") or mode(repeats.values())
        own = [((r.get("testCase") or {}).get("options") or {}).get("repeat") for r in results]
        asked = pl.Series([repeat or usual for repeat in own])
        tries = pl.len().over(ID, *(name for name in _SYSTEM_COLUMNS if name in frame))
        frame = frame.with_columns(pl.max_horizontal(tries, asked).alias(PLANNED))
    frame = frame.with_columns(
        (frame[name].is_null() & frame[ERROR].is_null()).alias(excluded_column(name))
        for name in named
        if name in frame.columns and frame[name].has_nulls()
    )
    labels = [name for name in frame.columns if name.partition(".")[0] in _LABELS]
    table = table.holding(frame).labelling(*labels)
    one_chosen = any(fold(column) in _PROMPT_COLUMNS for column, _ in options.where)
    return table if one_chosen or len(prompts) == 1 else _cluster_prompts(table, len(prompts))


def _cluster_prompts(table: Table, prompts: int) -> Table:
    """A test under several prompts gives several cases, which are no more than one cluster."""
    frame = table.frame.with_columns(
        pl.format("{} · prompt {}", ID, "prompt_number").alias(ID), pl.col(ID).alias(GROUP)
    )
    return replace(table, frame=frame, implied_groups=True).noting(
        f"its {prompts} prompts are pooled, and each test is a cluster. To judge one prompt, add "
        "--where prompt_number=1."
    )


def _labels(result: Record, prompts: dict[str, int]) -> Record:
    provider = result.get("provider") or {}
    provider = {"id": provider} if isinstance(provider, str) else provider
    test, prompt = result.get("testCase") or {}, _prompt_label(result["prompt"])
    return {
        "provider": provider.get("id"),
        "provider_label": provider.get("label") or None,
        "prompt": prompt,
        "prompt_number": prompts[prompt],
        "column": result.get("promptIdx"),
        "description": test.get("description"),
        "vars": _variables(result),
        "metadata": test.get("metadata") or {},
        "input": result["prompt"].get("raw"),
        "output": (result.get("response") or {}).get("output"),
    }


def _provider_error(result: Record) -> str | None:
    """`error` is set on a failed assertion too. Older versions tell them apart by the output."""
    if "failureReason" in result:
        failed = result["failureReason"] == PROVIDER_ERROR
    else:
        answered = (result.get("response") or {}).get("output") is not None
        failed = bool(result.get("error")) and not (answered or result.get("gradingResult"))
    return str(result.get("error") or "provider error") if failed else None


def _checks(grade: Record) -> list[Record]:
    """The single assertions of a grade, which may come in sets."""
    return [check for part in grade.get("componentResults") or () for check in _checks(part)] or [
        grade
    ]


def _grader_failures(grade: Record) -> list[Record]:
    return [check for check in _checks(grade) if (check.get("metadata") or {}).get("graderError")]


def _blank_scores(checks: list[Record]) -> Record:
    """The named scores of these assertions, as missing ones."""
    names = ((check.get("assertion") or {}).get("metric") for check in checks)
    return dict.fromkeys(filter(None, names), math.nan)


def _grader_error(result: Record, ungraded: list[Record]) -> str | None:
    """A test that failed only because its grader did has no result."""
    if result["success"] or not ungraded:
        return None
    failed = [check for check in _checks(result["gradingResult"]) if not check.get("pass")]
    if len(failed) > len(ungraded):
        return None
    return f"the grader failed: {ungraded[0].get('reason')}"


def _prompt_label(prompt: Record | str) -> str:
    if isinstance(prompt, str):
        return prompt
    return str(prompt.get("label") or prompt.get("display") or prompt.get("raw"))


def _prompt_numbers(summary: Record) -> dict[str, int]:
    """Prompts in the order of the configuration, since rows come in the order they finished."""
    head = summary.get("prompts") or summary.get("table", {}).get("head", {}).get("prompts", ())
    used = {_prompt_label(row["prompt"]): row.get("promptIdx", 0) for row in summary["results"]}
    in_head = [label for label in map(_prompt_label, head) if label in used]
    ordered = dict.fromkeys(in_head + sorted(used, key=lambda label: (used[label], label)))
    return {label: number for number, label in enumerate(ordered, 1)}


def _variables(result: Record) -> Record:
    """The test's own variables, without those that promptfoo adds for each call."""
    variables = (result.get("testCase") or {}).get("vars") or result.get("vars") or {}
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _test_names(results: list[Record]) -> list[str]:
    """Names that are the same in every run of a suite, whatever the order of its tests."""
    names, details = [], []
    variants = defaultdict(set)
    for result in results:
        test = result.get("testCase") or {}
        names.append(_canonical(_variables(result)))
        details.append(_canonical([test.get(key) for key in ("description", "metadata", "assert")]))
        variants[names[-1]].add(details[-1])
    # Tests that share their variables but check different things are not repeats.
    return [
        _shortened(name) + (f" #{_hash(detail)}" if len(variants[name]) > 1 else "")
        for name, detail in zip(names, details, strict=True)
    ]


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_ID else f"{name[: _LONGEST_ID - 18]}… {_hash(name)}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
