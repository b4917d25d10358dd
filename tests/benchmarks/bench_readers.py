"""Each reader at a usual size and at ten times it, and beside errorbars on the tools' logs."""

import gzip
import importlib.util
import json
import sys

import polars as pl
from tests.benchmarks.harness import Row, Timing, run_command, time_call, time_command
from tests.read import tool_logs

from clustergate.model.options import Options
from clustergate.read.sources import read_run

USUAL = 10_000
LARGE = 10 * USUAL
# Ten times the input may cost ten times as much, with room for noise and a sort's logarithm.
MOST_GROWTH = 13
READ = (
    "import sys; from clustergate.model.options import Options; "
    "from clustergate.read.sources import read_run; read_run(sys.argv[1], Options())"
)
TIME_IT_AGAIN = (
    "; import timeit; read = lambda: read_run(sys.argv[1], Options()); "
    "print(min(timeit.repeat(read, 'import gc; gc.enable()', number=1, repeat=5)))"
)
FEW_SHOT_PROMPT = "Question: How many apples are left?\nAnswer: Count them. #### 4\n\n" * 30


def cases(count):
    number = pl.int_range(count)
    return pl.select(
        id=pl.format("case-{}", number),
        group_id=pl.format("conversation-{}", number // 5),
        passed=number % 7 > 0,
        score=(number * 37 % 101) / 100,
    )


def gzipped(path, text):
    path.write_bytes(gzip.compress(text.encode(), 1))


def saved_in_german(frame, path):
    text = frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    path.write_bytes(f"Ergebnisse für März\r\n\r\n{text}\r\n".encode("utf-16"))


def long_form(frame, path):
    scores = frame.rename({"id": "case_id", "passed": "exact", "score": "judge"})
    scores = scores.with_columns(pl.col("exact").cast(pl.Float64))
    index = ["case_id", "group_id"]
    scores.unpivot(index=index, variable_name="criterion", value_name="score").write_csv(path)


def shards(frame, path):
    path.mkdir()
    for number, part in enumerate(frame.iter_slices(USUAL // 4)):
        part.write_parquet(path / f"part-{number}.parquet")


def inspect_log(frame, path):
    grades = enumerate("C" if passed else "I" for passed in frame["passed"])
    tool_logs.write_inspect(path, [tool_logs.inspect_sample(n, {"match": g}) for n, g in grades])


def lm_eval_samples(frame, path):
    samples = (
        tool_logs.lm_eval_sample(number, {"acc": float(passed)}, prompt=FEW_SHOT_PROMPT)
        for number, passed in enumerate(frame["passed"])
    )
    tool_logs.write_jsonl(path, samples)


def promptfoo_output(frame, path):
    results = [tool_logs.promptfoo_result({"q": q}, ok) for q, ok in frame["id", "passed"].rows()]
    tool_logs.write_promptfoo(path, results)


def as_json(layout):
    """A writer of the document that `layout` makes from the cases' rows."""
    return lambda frame, path: path.write_text(json.dumps(layout(frame.to_dicts())))


def named_scores(row):
    return [{"name": "judge", "score": row["score"], "success": row["passed"]}]


def deepeval_run(rows):
    tests = [
        {"name": r["id"], "success": r["passed"], "metricsData": named_scores(r)} for r in rows
    ]
    return {"testCases": tests, "conversationalTestCases": []}


def id_lists(rows):
    outcomes = {"resolved_ids": True, "unresolved_ids": False}
    return {key: [r["id"] for r in rows if r["passed"] is ok] for key, ok in outcomes.items()}


def event_log(frame, path):
    events = (
        (case, kind, data)
        for case, passed in frame["id", "passed"].rows()
        for kind, data in (("sampling", {"sampled": "an answer"}), ("match", {"correct": passed}))
    )
    tool_logs.write_events(path, events, {})


def junit_report(frame, path):
    tests = (
        f'<testcase name="{case}" time="0.1">{"" if passed else "<failure/>"}</testcase>\n'
        for case, passed in frame["id", "passed"].rows()
    )
    path.write_text(f'<testsuite name="evals">{"".join(tests)}</testsuite>')


LAYOUTS = {
    "nested rows": lambda rows: {"run": {"suite": {"results": rows}}},
    "named scores": lambda rows: [{"id": r["id"], "scores": named_scores(r)} for r in rows],
    "columns and data": lambda rows: {"columns": [*rows[0]], "data": [[*r.values()] for r in rows]},
    "keyed by id": lambda rows: {row.pop("id"): row for row in rows},
    "lists of ids": id_lists,
    "DeepEval": deepeval_run,
    "HELM": lambda rows: [tool_logs.helm_entry(r["id"], {"f1": r["score"]}) for r in rows],
    "τ²-bench": lambda rows: tool_logs.tau2_results([(r["id"], 0, r["score"]) for r in rows]),
}
FORMATS = {
    "CSV": ("a.csv", pl.DataFrame.write_csv),
    "CSV, UTF-16 with decimal commas": ("de.csv", saved_in_german),
    "CSV, gzipped": ("a.csv.gz", lambda frame, path: gzipped(path, frame.write_csv())),
    "the long form": ("long.csv", long_form),
    "JSONL": ("a.jsonl", pl.DataFrame.write_ndjson),
    "JSONL, gzipped": ("a.jsonl.gz", lambda frame, path: gzipped(path, frame.write_ndjson())),
    "JSON": ("a.json", pl.DataFrame.write_json),
    "Parquet": ("a.parquet", pl.DataFrame.write_parquet),
    "Arrow IPC": ("a.arrow", pl.DataFrame.write_ipc),
    "Excel": ("a.xlsx", pl.DataFrame.write_excel),
    "a folder of shards": ("shards", shards),
    "Inspect .eval": ("log.eval", inspect_log),
    "Inspect .json": ("log.json", inspect_log),
    "lm-eval": (f"samples_demo_{tool_logs.STAMP}.jsonl", lm_eval_samples),
    "promptfoo": ("output.json", promptfoo_output),
    **{f"JSON, {name}": (f"{name}.json", as_json(layout)) for name, layout in LAYOUTS.items()},
    "an event log": ("events.jsonl", event_log),
    "JUnit XML": ("junit.xml", junit_report),
}


def timed_read(path):
    """The time of the call alone, and the peak memory of a process that makes it once.

    Both are taken in fresh processes. Writing the files leaves this one's heap in pieces, which
    slows a large read by up to a half.
    """
    _, printed = run_command(["python", "-c", READ + TIME_IT_AGAIN, path], path.parent)
    process = time_command(["python", "-c", READ, path], path.parent, repeat=1, warm=False)
    return Timing(float(printed), process.megabytes)


def sparse_long_form(folder):
    """A whole gate, where each case has three of the criteria."""
    (folder / "sparse.yaml").write_text("rules: [{id: floor, metric: c1, min: 0.1}]\n")
    timings = {}
    for criteria in (490, 4_900):
        row = pl.int_range(30 * criteria)
        criterion = pl.format("c{}", ((row // 3).hash() + row % 3) % criteria)
        frame = pl.select(id=row // 3, criterion=criterion, score=(row * 37 % 101) / 100)
        frame.write_csv(folder / "sparse.csv")
        command = ["clustergate", "gate", "sparse.csv", "--policy", "sparse.yaml"]
        timings[criteria] = time_command(command, folder, repeat=1, exits=(3, 4))
    work = "gate, a sparse long form of 4,900 criteria"
    return Row(
        work, timings[4_900], "490", timings[490], target=12, growth=True, megabyte_limit=1024
    )


def rows(folder):
    yield sparse_long_form(folder)
    for label, (name, write) in FORMATS.items():
        timings = {}
        for count in (USUAL, LARGE):
            path = folder / str(count) / name
            path.parent.mkdir(exist_ok=True)
            write(cases(count), path)
            timings[count] = timed_read(path)
        work, usual = f"read {label}, {LARGE:,} cases", timings[USUAL]
        yield Row(
            work,
            timings[LARGE],
            f"{USUAL:,} cases",
            usual,
            target=MOST_GROWTH,
            growth=True,
            megabyte_limit=10 * usual.megabytes,
        )
        if label in ("lm-eval", "Inspect .eval", "Inspect .json"):
            yield from beside_errorbars(label, work, path)


def beside_errorbars(label, work, path):
    needed = ("errorbars",) if label == "lm-eval" else ("errorbars", "inspect_ai")
    if absent := [name for name in needed if not importlib.util.find_spec(name)]:
        print(f"{work}: no peer, as {absent[0]} is not installed", file=sys.stderr)
        return
    from errorbars.adapters.inspect_ai import load_inspect_log
    from errorbars.adapters.lm_eval import load_lm_eval_samples

    if label == "lm-eval":
        theirs = time_call(lambda: load_lm_eval_samples(path, model="demo"), repeat=2)
    else:
        importlib.import_module("inspect_ai.log")
        theirs = time_call(lambda: load_inspect_log(path), repeat=1, warm=False)
    ours = time_call(lambda: read_run(path, Options()), repeat=2)
    yield Row(work, ours, "errorbars", theirs, target=2)
