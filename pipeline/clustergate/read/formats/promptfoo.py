"""promptfoo's output, versions 1 to 3. A test's variables identify its case."""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import replace
from statistics import mode
from typing import Any

import msgspec
import polars as pl

from clustergate.model.cases import ERROR, GROUP, ID, PLANNED, REPLICATE
from clustergate.model.names import fold
from clustergate.read.files import Source
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.json_text import Record, batches, first_record
from clustergate.read.formats.promptfoo_plan import PROVIDER_ERROR, with_unreached
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import Table

_LONGEST_ID = 80
_SORTED = msgspec.json.Encoder(order="sorted")
_canonical = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode
_PROMPT_COLUMNS = ("prompt", "prompt_number", "column")
_LABELS = ("provider", "provider_label", *_PROMPT_COLUMNS, "description", "vars")
_MEASURES = {"success": "success", "score": "score", "latency_ms": "latencyMs", "cost": "cost"}


def read_document(document: Any, source: Source) -> Table | None:
    inner = document.get("results") if isinstance(document, dict) else None
    summary = inner if isinstance(inner, dict) else document
    results = inner.get("results") if isinstance(inner, dict) else inner
    if not (isinstance(results, list) and results and _is_result(results[0])):
        return None
    return _read(document, summary, results, source)


def read_lines(data: bytes, source: Source) -> Table | None:
    if not _is_result(first_record(data, source.origin)):
        return None
    return _read({}, {}, (row for rows, _ in batches(data, source.origin) for row in rows), source)


def _is_result(row: object) -> bool:
    if not (isinstance(row, dict) and "success" in row and isinstance(row.get("prompt"), dict)):
        return False
    return "vars" in row or "testCase" in row


def _read(document: Record, summary: Record, results: Iterable[Record], source: Source) -> Table:
    origin, settings = source.origin, document.get("runtimeOptions") or {}
    with tool.laid_out_by("promptfoo", origin):
        rows = map(_row, with_unreached(results, document.get("config") or {}, settings, origin))
        table = from_records(numbered(rows), origin, source.columns, "result")
        prompts = _prompt_numbers(summary, table.frame)
        frame = _with_replicates(_with_ids(table.frame), settings.get("repeat"))
    frame = tool.without_empty(frame, ("score", "latency_ms", "cost", *_LABELS))
    frame = frame.with_columns(prompt_number=pl.col("prompt").replace_strict(prompts))
    labels = [name for name in frame.columns if name.partition(".")[0] in _LABELS]
    table = table.holding(frame).labelling(*labels)
    for name in tool.score_columns(table):
        if name not in _MEASURES and frame[name].has_nulls():
            frame = tool.excluding(frame, name, pl.col(name).is_null() & pl.col(ERROR).is_null())
    table = table.holding(frame)
    one_chosen = any(fold(column) in _PROMPT_COLUMNS for column, _ in source.options.where)
    return table if one_chosen or len(prompts) == 1 else _cluster_prompts(table, len(prompts))


def _with_ids(frame: pl.DataFrame) -> pl.DataFrame:
    """Tests that share their variables but check different things are not repeats."""
    parts = frame[ID].str.split_exact("\n", 1).struct.rename_fields(["name", "details"])
    name, details = pl.col("name"), pl.col("details")
    tests = parts.struct.unnest().select(
        name, pl.when(details.n_unique().over(name) > 1).then(details)
    )
    texts = tests["details"].drop_nulls().unique()
    marks = {text: f" #{_hash(_canonical(json.loads(text)))}" for text in texts}
    ids = tests.select(name + details.replace(marks).fill_null("")).to_series()
    return frame.with_columns(ids.alias(ID))


def _with_replicates(frame: pl.DataFrame, repeat: int | None) -> pl.DataFrame:
    case = (ID, "provider", "provider_label", "prompt", "column")
    tries, number = frame.select(a=pl.len().over(case), b=pl.int_range(1, pl.len() + 1).over(case))
    if tries.max() == 1:
        return frame.drop(PLANNED)
    # A test that is listed twice does not make a second try of every other test missing.
    asked = (
        pl.col(PLANNED)
        .cast(pl.Int64, strict=False)
        .fill_null(repeat or mode(tries.filter(number == 1)))
    )
    return frame.with_columns(
        number.alias(REPLICATE), pl.max_horizontal(tries, asked).alias(PLANNED)
    )


def _cluster_prompts(table: Table, prompts: int) -> Table:
    """A test under several prompts gives several cases, which are no more than one cluster."""
    frame = table.frame.with_columns(
        pl.format("{} · prompt {}", ID, "prompt_number").alias(ID), pl.col(ID).alias(GROUP)
    )
    return replace(table, frame=frame, implied_groups=True).noting(
        f"its {prompts} prompts are pooled, and each test is a cluster. To judge one prompt, add "
        "--where prompt_number=1."
    )


def _row(result: Record) -> Record:
    provider = result.get("provider") or {}
    provider = {"id": provider} if isinstance(provider, str) else provider
    test, checks = result.get("testCase") or {}, _checks(result.get("gradingResult") or {})
    variables = test.get("vars") or result.get("vars") or {}
    # promptfoo adds variables of its own to each call.
    variables = {name: value for name, value in variables.items() if not name.startswith("__")}
    ungraded = [check for check in checks if (check.get("metadata") or {}).get("graderError")]
    blank = filter(None, ((check.get("assertion") or {}).get("metric") for check in ungraded))
    named = (result.get("namedScores") or {}) | dict.fromkeys(blank, math.nan)
    scores = {name: result.get(theirs) for name, theirs in _MEASURES.items()}
    scores |= {
        tool.score_name(name, (*_LABELS, *_MEASURES)): value for name, value in named.items()
    }
    error = _provider_error(result)
    if (
        ungraded
        and not result["success"]
        and sum(not c.get("pass") for c in checks) == len(ungraded)
    ):
        error = error or f"the grader failed: {ungraded[0].get('reason')}"
    # The variables name a test in every run of a suite. The rest is kept until all are seen.
    details = _SORTED.encode([test.get("description"), test.get("metadata"), test.get("assert")])
    return {
        ID: f"{_shortened(_canonical(variables))}\n{details.decode()}",
        "provider": provider.get("id"),
        "provider_label": provider.get("label") or None,
        "prompt": _prompt_label(result["prompt"]),
        "column": result.get("promptIdx"),
        "description": test.get("description"),
        "vars": variables,
        "metadata": test.get("metadata") or {},
        "input": result["prompt"].get("raw"),
        "output": (result.get("response") or {}).get("output"),
        # promptfoo scores an error as 0, but the case gave no result.
        **(dict.fromkeys(scores) if error else scores),
        ERROR: error,
        PLANNED: (test.get("options") or {}).get("repeat"),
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
    parts = grade.get("componentResults")
    return [check for part in parts for check in _checks(part)] if parts else [grade]


def _prompt_label(prompt: Record | str) -> str:
    if isinstance(prompt, str):
        return prompt
    return str(prompt.get("label") or prompt.get("display") or prompt.get("raw"))


def _prompt_numbers(summary: Record, frame: pl.DataFrame) -> dict[str, int]:
    """Prompts in the order of the configuration, since rows come in the order they finished."""
    head = summary.get("prompts") or summary.get("table", {}).get("head", {}).get("prompts", ())
    used = dict(
        frame.select(
            "prompt", pl.col("column").cast(pl.Int64, strict=False).fill_null(0)
        ).iter_rows()
    )
    in_head = [label for label in map(_prompt_label, head) if label in used]
    ordered = dict.fromkeys(in_head + sorted(used, key=lambda label: (used[label], label)))
    return {label: number for number, label in enumerate(ordered, 1)}


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_ID else f"{name[: _LONGEST_ID - 18]}… {_hash(name)}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
