"""The tests that a promptfoo run was to reach. One that stops early still writes its output."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

from clustergate.model.cases import NEVER_RAN
from clustergate.model.errors import InputError, UnfinishedRunError
from clustergate.read import limits
from clustergate.read.formats.json_text import Record, decode, encode

PROVIDER_ERROR = 2
# promptfoo gives up on the whole run when a provider answers with one of these.
_FATAL_STATUSES = (401, 403, 404, 501)
_CONCURRENCY = 4
_NEVER_RAN = {"success": None, "failureReason": PROVIDER_ERROR, "error": NEVER_RAN}


def with_unreached(
    results: Iterable[Record], config: Record, settings: Record, origin: str
) -> Iterator[Record]:
    """The results, and then one that never ran for each planned test that has none."""
    # Tests are kept as text, which costs Python's collector nothing.
    tests, done, columns, fatal = dict[int, str](), set(), {}, {}
    for result in results:
        yield result
        if (number := result.get("testIdx")) is not None:
            tests[number] = encode(result.get("testCase") or {}) if config.get("tests") else ""
            done.add((number, result.get("promptIdx")))
            columns[result.get("promptIdx")] = result
            http = ((result.get("response") or {}).get("metadata") or {}).get("http") or {}
            if http.get("status") in _FATAL_STATUSES:
                fatal[number] = http["status"]
    most = len(done) + limits.ABSENT_ROWS
    plan = list(islice(_planned(config, settings.get("repeat") or 1), most + 1))
    if len(plan) * len(columns) > most:
        raise InputError(f"{origin}: holds {len(done):,} results of far more. Run it again.")
    gaps = [place for place in product(range(len(plan)), columns) if place not in done]
    ran = {n: decode(text.encode(), origin) for n, text in tests.items() if gaps and n < len(plan)}
    if plan and not _was_filtered(plan, ran):
        # A test that ran in part is known as promptfoo completed it, with its files loaded.
        known = {id(plan[number]): test for number, test in ran.items()}
        for number, column in gaps:
            test, like = plan[number], columns[column]
            # One that is meant for some providers or prompts has gaps on purpose.
            if not (id(test) in known and (test.get("providers") or test.get("prompts"))):
                setting = {
                    "provider": like.get("provider"),
                    "prompt": like["prompt"] | {"raw": None},
                }
                yield (
                    _NEVER_RAN
                    | setting
                    | {"promptIdx": column, "testCase": known.get(id(test)) or test}
                )
    elif fatal and max(tests) - max(fatal) <= (settings.get("maxConcurrency") or _CONCURRENCY):
        raise UnfinishedRunError(
            f"{origin}: promptfoo stopped when a provider answered HTTP {fatal[max(fatal)]}, so "
            "these are not all of its tests. Mend that, and run it again."
        )


def _planned(config: Record, repeat: int) -> Iterator[Record]:
    """The tests in promptfoo's numbering: each repeat of each combination of a test's variables."""
    tests, default = config.get("tests"), config.get("defaultTest")
    default = default if isinstance(default, dict) else {}
    listed = isinstance(tests, list) and all(isinstance(test, dict) for test in tests)
    for own in config["tests"] if listed and not config.get("scenarios") else ():
        test = default | own
        for key in ("vars", "metadata", "options"):
            parts = (part.get(key) for part in (default, own))
            test[key] = {k: v for part in parts if isinstance(part, dict) for k, v in part.items()}
        test["assert"] = [*(default.get("assert") or ()), *(own.get("assert") or ())]
        expands = not test["options"].get("disableVarExpansion")
        choices = [v if expands and _is_choice(v) else [v] for v in test["vars"].values()]
        combinations = islice(product(*choices), limits.ABSENT_ROWS)
        cases = [test | {"vars": dict(zip(test["vars"], c, strict=True))} for c in combinations]
        for _ in range(test["options"].get("repeat") or repeat):
            yield from cases


def _is_choice(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], str)


def _was_filtered(plan: list[Record], ran: dict[int, Record]) -> bool:
    """Whether tests were chosen on purpose, which shows as one running under another's number."""
    moved = [test.get("vars") for n, test in ran.items() if test.get("vars") != plan[n]["vars"]]
    return not {encode(test["vars"]) for test in plan if moved}.isdisjoint(map(encode, moved))
