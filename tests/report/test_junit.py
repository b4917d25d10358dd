from dataclasses import replace

from junitparser import Error, Failure, JUnitXml, Skipped
from tests.report.samples import HOSTILE, OPEN, PASSED, everywhere, result

from clustergate.report import failure


def suite_of(xml):
    (suite,) = JUnitXml.fromstring(xml.encode())
    return suite


def outcomes(suite):
    return {case.name: [type(outcome) for outcome in case.result] for case in suite}


def test_a_test_fails_exactly_when_its_decision_blocks():
    warned = replace(OPEN, scope="slice/language=de", blocks=False)
    xml = result(decisions=(OPEN, PASSED, warned), skipped_rules=("no-regression",)).render(".xml")
    suite = suite_of(xml)
    assert outcomes(suite) == {
        "label-floor": [Failure],
        "low-floor": [],
        "label-floor [language=de]": [Skipped],
        "no-regression": [Skipped],
    }
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (4, 1, 0, 2)
    blocked = next(iter(suite)).result[0]
    assert blocked.message == "INSUFFICIENT_EVIDENCE (interval_overlaps_threshold)"
    assert "83.3% [65.2%, 94.6%]" in blocked.text
    assert OPEN.next_step in blocked.text


def test_an_error_fails_too():
    suite = suite_of(failure.Failure("Input error", HOSTILE, 2).render(".xml"))
    assert outcomes(suite) == {"gate": [Error]}
    assert suite.errors == 1


def test_without_a_policy_nothing_shows_green():
    xml = result(action=None, exit_code=0, decisions=()).render(".xml")
    assert outcomes(suite_of(xml)) == {"gate": [Skipped]}


def test_users_text_stays_text():
    blocked, _ = suite_of(everywhere(HOSTILE + "\ufffe\ud800").render(".xml"))
    assert "<script>alert(2)</script>" in blocked.name
    assert r"\x1b[2J\x00" in blocked.result[0].text
