"""JUnit XML: a test per decision, which fails exactly when that decision blocks."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from clustergate.model.listed_cases import ClusterDetail
from clustergate.model.results import Decision, Evaluation
from clustergate.model.states import State
from clustergate.report import wording
from clustergate.report.text import name, plain

_SUITE = "clustergate"


def evaluation_junit(evaluation: Evaluation) -> str:
    cases = [_decision(decision, evaluation.failures) for decision in evaluation.decisions]
    cases += [_case(name(rule), "skipped", wording.SKIPPED) for rule in evaluation.skipped_rules]
    if evaluation.action is None:
        cases.append(_case("gate", "skipped", wording.NO_POLICY))
    properties = [(str(run.role), wording.run_identity(run)) for run in evaluation.runs]
    properties += [("action", evaluation.action or ""), ("exit_code", str(evaluation.exit_code))]
    return _document(cases, properties)


def failure_junit(message: str, exit_code: int) -> str:
    case = _case("gate", "error", plain(message), message)
    return _document([case], [("exit_code", str(exit_code))])


def _decision(decision: Decision, clusters: Iterable[ClusterDetail]) -> Element:
    label = wording.scoped(decision.rule_id, decision.scope)
    account = "\n".join(map(plain, _account(decision, clusters)))
    if decision.state == State.PASS:
        return _case(label, "system-out", "", account)
    # JUnit has no warning, and a rule that did not pass must not show green.
    case = _case(
        label, "failure" if decision.blocks else "skipped", wording.outcome(decision), account
    )
    case[0].set("type", decision.state)
    return case


def _account(decision: Decision, clusters: Iterable[ClusterDetail]) -> Iterator[str]:
    yield f"{wording.scoped(decision.rule_id, decision.scope)}: {wording.outcome(decision)}"
    yield f"{name(decision.metric)}: {wording.judged_figure(decision)}"
    yield wording.reasoning(decision)
    yield from (f"{label}: {text}" for label, text in wording.steps(decision, clusters))
    yield from (f"Assumes: {assumption}" for assumption in decision.assumptions)


def _case(label: str, outcome: str, message: str, text: str = "") -> Element:
    case = Element("testcase", classname=_SUITE, name=label, time="0")
    SubElement(case, outcome, {"message": message} if message else {}).text = text
    return case


def _document(cases: list[Element], properties: Iterable[tuple[str, str]]) -> str:
    outcomes = [case[0].tag for case in cases]
    totals = {
        "name": _SUITE,
        "tests": str(len(cases)),
        "failures": str(outcomes.count("failure")),
        "errors": str(outcomes.count("error")),
        "time": "0",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped=str(outcomes.count("skipped")))
    listing = SubElement(suite, "properties")
    for key, value in properties:
        SubElement(listing, "property", name=key, value=plain(value))
    suite.extend(cases)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
