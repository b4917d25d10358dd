"""The output of Inspect AI, lm-evaluation-harness and promptfoo."""

import json
from pathlib import Path

import pytest
from tests.read.reading import column, read, refusal, save, scores
from tests.read.tool_logs import (
    INPUTS,
    STAMP,
    figure,
    inspect_header,
    inspect_sample,
    lm_eval_sample,
    promptfoo_result,
    write_inspect,
    write_jsonl,
    write_lm_eval,
    write_promptfoo,
)

import clustergate as cg
from clustergate.model.errors import UnfinishedRunError
from clustergate.read.formats import json_text, records

either_log = pytest.mark.parametrize("path", ["log.eval", "log.json"])


@either_log
def test_inspect_scores_of_every_kind(path):
    grades, others = "CIPN", [True, "0.5", "no", float("nan")]
    samples = [
        inspect_sample(n, {"grade": g, "error": o, "parts": {"a": g == "C"}, "pick": "ABCD"[n]})
        for n, (g, o) in enumerate(zip(grades, others, strict=True))
    ]
    run = read(write_inspect(path, samples))
    assert scores(run, "grade") == [1, 0, 0.5, 0]
    assert scores(run, "scores.error") == [1, 0.5, 0, None]
    assert scores(run, "parts.a") == [1, 0, 0, 0]
    assert column(run, "pick") == list("ABCD")
    assert [(metric.id, metric.range) for metric in run.metrics if metric.range] == [
        ("grade", (0, 1))
    ]
    assert run.payloads(["1"]).rows() == [("1", '"question 1"', '"yes"', '"answer 1"')]


@either_log
def test_inspect_errors_and_absent_samples_are_missing(path):
    samples = [
        inspect_sample("a", {"match": "I"}),
        inspect_sample("a", {"match": "C"}),
        inspect_sample("b", {}, error={"message": "boom"}),
        inspect_sample("b", {"match": "C"}, epoch=2, invalidation={"reason": "leak"}),
    ]
    run = read(write_inspect(path, samples, inspect_header("abc", epochs=2)))
    assert run.cases["id", "replicate", "match", "error"].sort("id", "replicate").rows() == [
        ("a", "1", "1", None),
        ("a", "2", None, "never ran"),
        ("b", "1", None, "boom"),
        ("b", "2", None, "invalidated"),
        ("c", "1", None, "never ran"),
        ("c", "2", None, "never ran"),
    ]


def test_an_older_inspect_log_gives_only_the_count_of_its_samples():
    header = inspect_header([]) | {"results": {"total_samples": 3}}
    run = read(write_inspect("log.json", [inspect_sample(1, {"match": "C"})], header))
    assert column(run, "error") == [None, "never ran", "never ran"]


@pytest.mark.parametrize(
    "header", [inspect_header([1], status=s) for s in ("cancelled", "error")] + [{}]
)
def test_an_interrupted_inspect_log_is_unfinished(header):
    with pytest.raises(UnfinishedRunError, match="inspect eval-retry"):
        read(write_inspect("log.eval", [inspect_sample(1, {"match": "C"})], header))


def test_an_altered_or_odd_inspect_log_is_refused():
    data = bytearray(Path(write_inspect("log.eval", [inspect_sample(1, {"m": 1})])).read_bytes())
    data[data.index(b"epoch_1.json") + 40] ^= 1
    assert "damaged" in refusal(save("log.eval", bytes(data)))
    odd = inspect_sample(1, {}) | {"scores": {"m": 5}}
    assert "not laid out as Inspect AI" in refusal(write_inspect("log.json", [odd]))


def test_lm_eval_filters_are_never_pooled():
    samples = [
        lm_eval_sample(doc, {"exact_match": value}, name)
        for name, values in (("strict", [0, 1]), ("loose", [1]))
        for doc, value in enumerate(values)
    ]
    path = write_lm_eval("out", "gsm_8k", samples)
    run = read(path)
    assert run.cases["id", "exact_match,strict", "exact_match,loose"].rows() == [
        ("gsm_8k/0", 0, 1),
        ("gsm_8k/1", 1, None),
    ]
    assert run.payloads(["gsm_8k/1"])["output"].to_list() == ['["answer 1"]']
    assert scores(read(path, where="filter=loose"), "exact_match") == [1]
    assert "appears again" in refusal(write_lm_eval("out", "gsm_8k", samples * 2))


def test_lm_eval_values_that_are_not_means_are_not_taken_for_them():
    first = lm_eval_sample(0, {"acc": 1, "mcc": [1, 0], "perplexity": -2.5})
    run = read(write_lm_eval("out", "t", [first, lm_eval_sample(1, {"acc": 0, "late": 1})]))
    assert run.cases["acc", "loglikelihood", "late"].rows() == [(1, -2.5, None), (0, None, 1)]
    assert "mcc" not in run.cases.columns and "mcc" in run.notes[-1]


def test_older_lm_eval_samples_do_not_list_their_metrics():
    sample = lm_eval_sample(0, {"acc": 1})
    del sample["metrics"], sample["filter"]
    assert read(write_jsonl("renamed.jsonl", [sample])).cases["id", "acc"].rows() == [("0", 1)]


@pytest.mark.parametrize("options", [{}, {"id": "doc_id"}, {"where": "filter=none"}])
def test_a_lone_lm_eval_file_is_counted_against_the_results_beside_it(options):
    samples = [lm_eval_sample(n, {"acc": 1}) for n in range(100)]
    counts = {"arc": {"effective": 100}, "math": {"effective": 7}}
    save(f"out/results_{STAMP}.json", json.dumps({"n-samples": counts}))
    policy = {"rules": [{"id": "floor", "metric": "acc", "min": 0.8}]}
    assert cg.gate(write_lm_eval("out", "arc", samples), policy, **options).allowed
    cut = write_lm_eval("out", "arc", samples[:60])
    assert not cg.gate(cut, policy, **options).allowed
    assert figure(cut, "acc", **options)["missing"] == 40
    assert "copy it to a folder without that file" in read(cut, **options).notes[-1]
    assert cg.gate(write_lm_eval("subset", "arc", samples[:60]), policy, **options).allowed


def test_an_lm_eval_folder_is_one_run_of_several_tasks():
    write_lm_eval("out/model", "arc", [lm_eval_sample(0, {"acc": 1})])
    write_lm_eval("out/model", "math", [lm_eval_sample(0, {"exact": 0})])
    counts = {"arc": {"effective": 2}, "math": {"effective": 1}}
    summary = {"results": {}, "configs": {}, "versions": {}, "n-samples": counts}
    summary_path = save(f"out/model/results_{STAMP}.json", json.dumps(summary))
    run = read("out")
    assert run.cases["id", "acc", "@excluded:acc", "error"].rows() == [
        ("arc/0", 1, False, None),
        ("math/0", None, True, None),
        ("arc/1", None, False, "never ran"),
    ]
    assert run.payloads(None)["expected"].to_list() == ['"4"', '"4"', None]
    write_lm_eval("out/model", "other", [lm_eval_sample(0, {"acc": 1})], "2026-04-01T00-00-00")
    assert "--where run=2026-04-01T00-00-00" in refusal("out")
    assert column(read(summary_path, where="task=math"), "id") == ["math/0"]
    assert "--log_samples" in refusal(save(f"results_{STAMP}.json", json.dumps(summary)))


def test_promptfoo_tells_a_failed_assertion_from_a_provider_error():
    results = [
        promptfoo_result({"q": 1}, True, score=0.2, namedScores={"tone": 0.5}),
        promptfoo_result({"q": 2}, False, score=0.9),
        promptfoo_result({"q": 3}, False, failureReason=2, error="429", response=None),
    ]
    for version in ("current", "old"):
        run = read(write_promptfoo("output.json", results))
        assert run.cases["success", "score", "@excluded:tone", "error"].rows() == [
            (True, 0.2, False, None),
            (False, 0.9, True, None),
            (None, None, False, "429"),
        ], version
        results = [{k: v for k, v in row.items() if k != "failureReason"} for row in results]


def test_promptfoo_repeats_are_replicates_and_other_assertions_are_other_cases():
    other = {"vars": {"q": 1}, "assert": [{"type": "is-json"}]}
    results = [promptfoo_result({"q": 1}, True, testIdx=n) for n in range(2)]
    run = read(write_jsonl("output.jsonl", [*results, results[0] | {"testCase": other}]))
    assert column(run, "replicate") == ["1", "2", "1"]
    assert run.cases["id"].n_unique() == 2


def test_promptfoo_providers_need_a_choice_and_prompts_share_a_cluster():
    results = [
        promptfoo_result({"q": q}, True, prompt, provider)
        for q in (1, 2)
        for prompt in "AB"
        for provider in "xy"
    ]
    path = write_promptfoo("output.json", results)
    assert "--where provider=x" in refusal(path)
    pooled = read(path, where="provider=x").cases
    assert (pooled.height, pooled["group_id"].n_unique()) == (4, 2)
    first, second = (read(path, where=["provider=x", f"prompt_number={n}"]) for n in (1, 2))
    assert column(first, "id") == column(second, "id") and "group_id" not in first.cases.columns
    for row in results:
        row["testCase"]["metadata"] = {"conversationId": "c"}
    assert "metadata.conversationId" in refusal(write_promptfoo(path, results), where="provider=x")


@pytest.mark.parametrize(
    ("pattern", "options", "metric", "estimate", "standard_error"),
    [
        ("inspect/log_streaming.eval", {}, "match", 0.75, 0.25),
        ("inspect/*mj7k*.eval", {}, "match", 0.8, 0.133333),
        ("inspect/log_formats.json", {}, "match", 0, None),
        ("lm-eval/samples_gsm8k_*13-31*", {}, "exact_match", 1 / 3, None),
        ("lm-eval/results_*13-42*", {}, "exact_match", 2 / 3, None),
        ("promptfoo/multishot/*.json", {}, "success", 1, None),
        ("promptfoo/simple-cli/*.json", {}, "success", 1, None),
        ("promptfoo/node-*/*.json", {"where": "provider=My custom function"}, "success", 0.5, None),
        ("taubench/*.json", {"id": "task_id"}, "reward", 0.42, 0.052216),
        (
            "mtbench/*.jsonl",
            {
                "id": ["question_id", "turn"],
                "group": "question_id",
                "where": "model=llama2_chat_7b",
            },
            "score",
            6.190625,
            0.364170,
        ),
    ],
)
def test_public_files_give_their_known_figures(
    public_data, pattern, options, metric, estimate, standard_error
):
    (path,) = public_data.glob(pattern)
    found = figure(path, metric, **options)
    assert found["estimate"] == pytest.approx(estimate)
    assert standard_error is None or found["standard_error"] == pytest.approx(
        standard_error, abs=1e-6
    )


def test_the_public_gsm8k_samples_are_three_of_a_hundred_however_they_are_given(public_data):
    paths = list(public_data.glob("lm-eval/*13-31*"))
    found = [figure(path, "exact_match") for path in paths]
    assert [(row["observed"], row["missing"]) for row in found] == [(3, 97)] * 2


def test_public_files_that_cannot_be_judged_as_they_are(public_data):
    for cancelled in public_data.glob("inspect/2025-05*.json"):
        with pytest.raises(UnfinishedRunError, match="cancelled"):
            read(cancelled)
    assert "holds 2 runs" in refusal(public_data / "lm-eval/eval_mmlu_pro_plus")
    assert "--qrels" in refusal(public_data / "trec-eval/results.trunc")
    assert "--where model=" in refusal(public_data / "mtbench/gpt-4_single.jsonl", id="question_id")


@pytest.mark.parametrize("path", sorted(INPUTS.glob("[ip]*/*.json")), ids=lambda path: path.name)
def test_a_large_document_read_in_pieces_gives_the_same_cases(path, monkeypatch):
    whole = read(path, no_group=True)
    monkeypatch.setattr(json_text, "_BATCH_BYTES", 1)
    monkeypatch.setattr(records, "_BATCH_ROWS", 7)
    pieces = read(path, no_group=True)
    assert pieces.cases.select(whole.cases.columns).equals(whole.cases)
    assert pieces.payloads(None).equals(whole.payloads(None))
