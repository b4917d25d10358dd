"""Small writers of other tools' output, in the layouts that those tools use."""

import json
import struct
import zipfile
import zlib
from pathlib import Path

import zstandard

import clustergate as cg

INPUTS = Path(__file__).parents[1] / "inputs"
STAMP = "2026-03-01T10-20-30.123456"


def figure(source, metric, **options):
    """One metric of `show`, as its JSON gives it."""
    (found,) = (
        m for m in cg.summarize(source, **options).to_dict()["metrics"] if m["metric"] == metric
    )
    return found


def inspect_sample(case, scores, epoch=1, **extra):
    return {
        "id": case,
        "epoch": epoch,
        "input": f"question {case}",
        "target": "yes",
        "messages": [{"role": "user", "content": f"question {case}"}],
        "output": {"model": "mock", "choices": [], "completion": f"answer {case}"},
        "scores": {name: {"value": value} for name, value in scores.items()},
        "metadata": {},
    } | extra


def inspect_header(ids, epochs=1, status="success"):
    return {
        "version": 2,
        "status": status,
        "eval": {
            "created": "2026-03-01T10:20:30+00:00",
            "task": "demo",
            "model": "mockllm/model",
            "dataset": {"sample_ids": list(ids)},
            "config": {"epochs": epochs},
        },
        "results": {"total_samples": len(ids) * epochs},
    }


def write_inspect(path, samples, header=None):
    """A `.json` log, or an `.eval` archive whose members are compressed with Zstandard."""
    ids = dict.fromkeys(sample["id"] for sample in samples)
    if header is None:
        header = inspect_header(ids, max(sample["epoch"] for sample in samples))
    if Path(path).suffix == ".json":
        Path(path).write_text(json.dumps(header | {"samples": samples}, indent=2))
        return path
    members = [("_journal/start.json", {"version": 2})]
    members += [(f"samples/{s['id']}_epoch_{s['epoch']}.json", s) for s in samples]
    members += [("header.json", header)] if header else []
    return write_zstandard_zip(path, [(name, json.dumps(v).encode()) for name, v in members])


def write_zstandard_zip(path, members):
    """Each member in two frames, as Inspect AI splits a large one."""
    compress = zstandard.ZstdCompressor().compress
    with Path(path).open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in members:
            packed = compress(data[:100]) + compress(data[100:])
            member = zipfile.ZipInfo(name)
            member.compress_type, member.CRC, member.header_offset = (
                93,
                zlib.crc32(data),
                file.tell(),
            )
            member.file_size, member.compress_size = len(data), len(packed)
            file.write(member.FileHeader() + packed)
            archive.filelist.append(member)
        archive.start_dir = file.tell()
    return path


def understate_sizes(path, size):
    """Make a zip's directory claim that every member unpacks to `size` bytes."""
    first, *entries = Path(path).read_bytes().split(b"PK\x01\x02")
    entries = [entry[:20] + struct.pack("<I", size) + entry[24:] for entry in entries]
    Path(path).write_bytes(b"PK\x01\x02".join([first, *entries]))


def lm_eval_sample(doc_id, scores, filter_name="none", doc=None, prompt="Q: 2 + 2?\nA:"):
    return {
        "doc_id": doc_id,
        "doc": doc or {"question": f"question {doc_id}", "choices": ["4", "5"]},
        "target": "4",
        "arguments": {"gen_args_0": {"arg_0": prompt, "arg_1": {"until": ["\n"]}}},
        "resps": [[f"answer {doc_id}"]],
        "filtered_resps": [f"answer {doc_id}"],
        "filter": filter_name,
        "metrics": list(scores),
        "doc_hash": f"{doc_id:064x}",
        "prompt_hash": f"{doc_id:064x}",
        "target_hash": "0" * 64,
    } | scores


def write_lm_eval(folder, task, samples, stamp=STAMP):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return write_jsonl(Path(folder, f"samples_{task}_{stamp}.jsonl"), samples)


def promptfoo_result(variables, success, prompt="Answer {{q}}", provider="echo", **extra):
    return {
        "provider": {"id": provider, "label": ""},
        "prompt": {"raw": prompt, "label": prompt},
        "testCase": {"vars": variables, "assert": [], "metadata": {}},
        "vars": variables,
        "response": {"output": "an answer"},
        "success": success,
        "score": int(success),
        "namedScores": {},
        "latencyMs": 5,
        "failureReason": 0 if success else 1,
        **({} if success else {"error": "Expected output to contain it"}),
    } | extra


def write_promptfoo(path, results):
    Path(path).write_text(json.dumps({"results": {"version": 3, "results": results}}, indent=2))
    return path


def write_jsonl(path, rows):
    with Path(path).open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def helm_entry(case, stats, split="test", **context):
    def stat(name, mean):
        named = {"name": {"name": name, "split": split} | context}
        return named | ({"count": 0} if mean is None else {"count": 1, "sum": mean, "mean": mean})

    stats = [stat(name, mean) for name, mean in stats.items()]
    return {"instance_id": case, "train_trial_index": 0, "stats": stats} | context


def tau2_results(rewards, trials=1):
    """`rewards` holds each simulation's task, trial and reward."""
    simulations = [
        {
            "id": f"simulation-{task}-{trial}",
            "task_id": task,
            "trial": trial,
            "termination_reason": "user_stop",
            "reward_info": {"reward": reward},
            "messages": [{"role": "user", "content": "Hello"}],
        }
        for task, trial, reward in rewards
    ]
    tasks = [{"id": task} for task in dict.fromkeys(task for task, _, _ in rewards)]
    return {"info": {"num_trials": trials}, "tasks": tasks, "simulations": simulations}


def write_events(path, events, report):
    lines = [
        {"event_id": number, "sample_id": sample, "type": kind, "data": data}
        for number, (sample, kind, data) in enumerate(events)
    ]
    ending = [] if report is None else [{"final_report": report}]
    return write_jsonl(path, [{"spec": {"eval_name": "demo"}}, *lines, *ending])
