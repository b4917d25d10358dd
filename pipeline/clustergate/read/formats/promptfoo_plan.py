"""The tests that a promptfoo run was to reach. One that stops early still writes its output."""

from collections.abc import Iterator
from itertools import islice, product

from clustergate.model.cases import NEVER_RAN
from clustergate.model.errors import InputError, UnfinishedRunError
from clustergate.read import limits
from clustergate.read.formats.json_text import Record, encode

PROVIDER_ERROR = 2
# promptfoo gives up on the whole run when a provider answers with one of these.
_FATAL_STATUSES = (401, 403, 404, 501)
_USUAL_CONCURRENCY = 4
_NEVER_RAN = {"success": None, "failureReason": PROVIDER_ERROR, "error": NEVER_RAN}


def unreached_tests(document: Record, results: list[Record], origin: str) -> list[Record]:
    """A result that never ran for each test of the configuration that has none."""
    if not all("testIdx" in result for result in results):
        return []
    config, settings = document.get("config") or {}, document.get("runtimeOptions") or {}
    tests = config.get("tests")
    listed = isinstance(tests, list) and all(isinstance(test, dict) for test in tests)
    most = len(results) + limits.ABSENT_ROWS
    plan = list(islice(_planned(config, settings.get("repeat") or 1), most + 1)) if listed else []
    if not plan or config.get("scenarios") or _was_filtered(plan, results):
        _refuse_stopped(results, settings, origin)
        return []
    columns = {result.get("promptIdx"): result for result in results}
    if len(plan) * len(columns) > most:
        raise InputError(f"{origin}: holds {len(results):,} results of far more. Run it again.")
    done = {(result["testIdx"], result.get("promptIdx")) for result in results}
    # A test that ran in part is known as promptfoo completed it, with its files loaded.
    ran = {id(plan[r["testIdx"]]): r.get("testCase") for r in results if r["testIdx"] < len(plan)}
    return [
        _NEVER_RAN
        | {"provider": like.get("provider"), "prompt": like["prompt"] | {"raw": None}}
        | {"promptIdx": column, "testCase": ran.get(id(test)) or test}
        for (number, test), (column, like) in product(enumerate(plan), columns.items())
        if (number, column) not in done and _is_for_all(test, id(test) in ran)
    ]


def _is_for_all(test: Record, ran: bool) -> bool:
    """A test may be meant for some providers or prompts only, and then has gaps on purpose."""
    return not (ran and (test.get("providers") or test.get("prompts")))


def _planned(config: Record, repeat: int) -> Iterator[Record]:
    """The tests in promptfoo's numbering: each repeat of each combination of a test's variables."""
    default = config.get("defaultTest")
    default = default if isinstance(default, dict) else {}
    for own in config["tests"]:
        test = default | own
        for key in ("vars", "metadata", "options"):
            parts = (part.get(key) for part in (default, own))
            test[key] = {k: v for part in parts if isinstance(part, dict) for k, v in part.items()}
        test["assert"] = [*(default.get("assert") or ()), *(own.get("assert") or ())]
        expands = not test["options"].get("disableVarExpansion")
        choices = (
            value
            if expands and isinstance(value, list) and value and isinstance(value[0], str)
            else [value]
            for value in test["vars"].values()
        )
        combinations = islice(product(*choices), limits.ABSENT_ROWS)
        cases = [test | {"vars": dict(zip(test["vars"], c, strict=True))} for c in combinations]
        for _ in range(test["options"].get("repeat") or repeat):
            yield from cases


def _was_filtered(plan: list[Record], results: list[Record]) -> bool:
    """Whether tests were chosen on purpose, which shows as one running under another's number."""
    ran = {r["testIdx"]: (r.get("testCase") or {}).get("vars") for r in results}
    moved = [v for n, v in ran.items() if n < len(plan) and v != plan[n]["vars"]]
    planned = {encode(test["vars"]) for test in plan} if moved else set()
    return any(encode(variables) in planned for variables in moved)


def _refuse_stopped(results: list[Record], settings: Record, origin: str) -> None:
    """Without a list of the tests, a run that ends on a fatal answer cannot be taken as whole."""
    ending = max(r["testIdx"] for r in results) - (
        settings.get("maxConcurrency") or _USUAL_CONCURRENCY
    )
    for result in results:
        http = ((result.get("response") or {}).get("metadata") or {}).get("http") or {}
        if http.get("status") in _FATAL_STATUSES and result["testIdx"] >= ending:
            raise UnfinishedRunError(
                f"{origin}: promptfoo stopped when a provider answered HTTP {http['status']}, so "
                "these are not all of its tests. Mend that, and run it again."
            )
