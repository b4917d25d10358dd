"""`run` on an instant callable and on conversations, and the TREC reader."""

import itertools
import json
import math
import random

from tests.benchmarks.harness import Row, Timing, time_call, time_command

import clustergate as cg

CASES = 50_000
SYSTEM = """
def answer(case):
    return {"label": "refund" if "refund" in case["question"] else "other"}
"""
CALL_SECONDS = 0.05
CHAT_SYSTEMS = f"""
import asyncio, time

answer = str

def plain(message, history, session):
    time.sleep({CALL_SECONDS})
    return dict(label=len(history))

async def awaiting(message, history, session):
    await asyncio.sleep({CALL_SECONDS})
    return dict(label=len(history))
"""
EVALUATORS = "evaluators: [{type: exact_match, criterion: exact_label, field: label}]\n"
CONFIGS = {
    "clustergate": 'dataset: cases.jsonl\nsystem: {name: bot, callable: "app:answer"}\n',
    "oloproof": "version: 1\nproject: bench\ndataset: cases.jsonl\n"
    'system: {name: bot, version: "1", callable: "app:answer"}\n',
}
POLICY = "version: 1\nrules: [{id: label-floor, metric: exact_label, min: 0.7}]\n"


def rows(folder):
    yield from _run_rows(folder)
    yield from _conversation_rows(folder)
    yield from _trec_rows(folder)


def _run_rows(folder):
    ours = _time_run("clustergate", folder, CASES, repeat=3)
    # It reuses the answers of an earlier run, so only its first run of a project makes the calls.
    theirs = _time_run("oloproof", folder, CASES, repeat=1)
    yield Row(f"run, {CASES:,} cases, an instant callable", ours, "oloproof run", theirs, 20)
    larger = _time_run("clustergate", folder, 10 * CASES, repeat=1)
    yield Row(f"run, {10 * CASES:,} cases", larger, f"{CASES:,} cases", ours, 12, growth=True)


def _time_run(tool, folder, cases, repeat):
    # oloproof writes a key under the home folder.
    options = {"warm": False, "exits": (0, 3), "env": {"HOME": str(folder)}}
    time_command([tool, "run"], _project(tool, folder / f"{tool}-warm-{cases}", 50), 1, **options)
    project = _project(tool, folder / f"{tool}-{cases}", cases)
    return time_command([tool, "run"], project, repeat, **options)


def _project(tool, folder, cases):
    folder.mkdir()
    rows = (
        {
            "id": f"case-{number}",
            "input": {"question": f"{'A refund' if number % 9 else 'Help'} for order {number}?"},
            "expected": {"label": "refund"},
        }
        for number in range(cases)
    )
    (folder / "cases.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (folder / "app.py").write_text(SYSTEM)
    (folder / f"{tool}.yaml").write_text(CONFIGS[tool] + EVALUATORS)
    (folder / "release.yaml").write_text(POLICY)
    return folder


def _conversation_rows(folder):
    def run(config):
        return cg.run(project / config, no_policy=True, store=project / "store")

    draw = random.Random(0)
    lengths = [max(1, round(draw.lognormvariate(1.5, 0.7))) for _ in range(300)]
    rows = (
        {"id": f"{chat}-{turn}", "group_id": chat, "input": turn, "expected": {"label": turn}}
        for chat, length in enumerate(lengths)
        for turn in range(length)
    )
    project = _project("clustergate", folder / "conversations", 0)
    (project / "cases.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (project / "app.py").write_text(CHAT_SYSTEMS)
    # In this process and warm, so that the schedule is timed and not the imports.
    run("clustergate.yaml")
    for function, concurrency in itertools.product(("plain", "awaiting"), (8, 32)):
        config = {
            "dataset": "cases.jsonl",
            "system": {"callable": f"app:{function}"},
            "concurrency": concurrency,
            "evaluators": [{"type": "exact_match", "field": "label"}],
        }
        (project / "chat.yaml").write_text(json.dumps(config))
        ours = time_call(lambda: run("chat.yaml"), repeat=1, warm=False)
        ideal = Timing(CALL_SECONDS * max(max(lengths), math.ceil(sum(lengths) / concurrency)))
        work = f"cg.run, 300 conversations, {function} 50 ms calls, {concurrency} at a time"
        yield Row(work, ours, "the ideal schedule", ideal, 1.2, growth=True)


def _trec_rows(folder):
    from clustergate.analysis.trec_runs import read_ranked_run
    from clustergate.model.options import Options

    def ours(run, qrels):
        return time_call(lambda: read_ranked_run(run, Options.parse(qrels=qrels)))

    usual, larger = _trec_files(folder, 200), _trec_files(folder, 2000)
    small, large = ours(*usual), ours(*larger)
    theirs = time_call(lambda: _pytrec_eval(*larger), repeat=1)
    yield Row("TREC run, 2,000 queries of 1,000 documents", large, "pytrec_eval", theirs, 2)
    yield Row("TREC run, 2,000 queries", large, "200 queries", small, 12, growth=True)


def _trec_files(folder, queries):
    draw, run, qrels = random.Random(0), folder / f"{queries}.run", folder / f"{queries}.qrels"
    with run.open("w") as ranked, qrels.open("w") as labels:
        for query in range(queries):
            documents = [f"MARCO_D{number}" for number in draw.sample(range(10**7), 1050)]
            scores = sorted((30 * draw.random() for _ in range(1000)), reverse=True)
            for rank, (document, score) in enumerate(zip(documents, scores, strict=False), 1):
                ranked.write(f"{query} Q0 {document} {rank} {score:.6f} bench\n")
            for document in draw.sample(documents, 100):
                labels.write(f"{query} 0 {document} {draw.randrange(4)}\n")
    return run, qrels


def _pytrec_eval(run, qrels):
    import pytrec_eval

    measures = {
        "map",
        "recip_rank",
        "ndcg",
        "ndcg_cut.3,5,10,20",
        "recall.5,10,100,1000",
        "success",
    }
    with run.open() as ranked, qrels.open() as labels:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(labels), measures)
        return evaluator.evaluate(pytrec_eval.parse_run(ranked))
