"""JUnit XML, as test runners write it. A test is a case, and its properties are columns."""

import re
from collections import Counter
from pathlib import Path
from xml.parsers import expat

from clustergate.model.cases import ERROR, ID
from clustergate.model.errors import InputError
from clustergate.read import limits
from clustergate.read.files import Source, read_text, reading
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.json_text import Record
from clustergate.read.formats.named_scores import add_score
from clustergate.read.formats.records import from_records
from clustergate.read.table import Table

_SUITE = re.compile(rb"<testsuites?[\s/>]")
_ELEMENT = re.compile(rb"<\w[^<>]*>")
_FAILED, _SKIPPED = "failures and errors", "skipped tests"
_COUNTS = {"failures": _FAILED, "errors": _FAILED, "skipped": _SKIPPED}
_SHOWN = {"failure": _FAILED, "error": _FAILED, "skipped": _SKIPPED}
# Outcomes that some runners give as a test's `status`, or for a try before the last.
_OUTCOMES = {
    **dict.fromkeys(("fail", "failed", "failure", "flakyFailure"), "failure"),
    **dict.fromkeys(("error", "errored", "flakyError"), "error"),
    **dict.fromkeys(("notrun", "disabled", "skipped"), "skipped"),
}
# Node's runner gives every test this class.
_NO_CLASS = "test"
_LABELS = ("suite", "classname", "name", "time")
_OWN = (ID, "passed", *_LABELS)


class _Report:
    """Takes the parser's events, so that no tree and none of a test's output is held."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.rows: dict[str, Record] = {}
        self.lines: list[int] = []
        # What the whole report and its outermost suites count, and what the tests show.
        self.stated = {"testsuites": Counter[str](), "testsuite": Counter[str]()}
        self.shown = Counter[str]()
        self._open: list[str] = []
        self._suites: list[str | None] = []
        self._test: Record | None = None
        # What the open test's status has counted, which an element within it may say again.
        self._counted: str | None = None
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"{self.origin}: line {self.parser.CurrentLineNumber}: {problem}")

    def _refuse_doctype(self, *declaration: object) -> None:
        raise self._refusal("a DOCTYPE may declare entities, which are never read. Remove it.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag)
        if len(self._open) > limits.OBJECT_DEPTH:
            raise self._refusal(f"XML nested past the limit of {limits.OBJECT_DEPTH} levels.")
        if tag == "testcase":
            self._start_test(attributes)
        elif self._test is not None:
            if (what := _SHOWN.get(tag)) == self._counted:
                self._counted = None
            elif what:
                self.shown[what] += 1
            self._describe(self._test, tag, attributes)
        elif _SHOWN.get(tag) == _FAILED:
            raise self._refusal("a whole suite failed, so tests may be absent. Run it again.")
        elif tag in self.stated and not self._suites:
            for key, what in _COUNTS.items():
                if re.fullmatch(r"\d{1,18}", attributes.get(key, "")):
                    self.stated[tag][what] += int(attributes[key])
        if tag == "testsuite" and self._test is None:
            self._suites.append(attributes.get("name"))

    def _end(self, tag: str) -> None:
        self._open.pop()
        if tag == "testcase":
            self._test = None
        elif tag == "testsuite" and self._test is None:
            self._suites.pop()

    def _start_test(self, attributes: dict[str, str]) -> None:
        if not (name := attributes.get("name")):
            raise self._refusal("the test has no name. Give it one.")
        suite, classname = " > ".join(filter(None, self._suites)), attributes.get("classname")
        scope = classname if classname and classname != _NO_CLASS else suite
        case = f"{scope}::{name}" if scope else name
        # A test that appears again, as after a rerun, passes only if it did each time.
        if case not in self.rows:
            labels = (suite or None, classname, name, attributes.get("time"))
            self.rows[case] = dict(zip(_OWN, (case, True, *labels), strict=True))
            self.lines.append(self.parser.CurrentLineNumber)
        self._test = self.rows[case]
        self._counted = None
        if outcome := _OUTCOMES.get(attributes.get("status", "").lower()):
            self._counted = _SHOWN[outcome]
            self.shown[self._counted] += 1
            self._describe(self._test, outcome, {})

    def _describe(self, test: Record, tag: str, attributes: dict[str, str]) -> None:
        tag = _OUTCOMES.get(tag, tag)
        if tag == "failure" or (tag == "skipped" and attributes.get("type") == "pytest.xfail"):
            test["passed"] = False
        elif tag in ("error", "skipped"):
            test["passed"] = False if test["passed"] is False else None
            test[ERROR] = f"{tag}: {attributes.get('message', '')}".removesuffix(": ")
        elif tag == "property" and (name := attributes.get("name")):
            is_taken = name.casefold() in (*_OWN, ERROR)
            add_score(test, f"properties.{name}" if is_taken else name, attributes.get("value"))


def read(data: bytes, source: Source) -> Table | None:
    if not _SUITE.search(data, 0, 2**16) and _ELEMENT.search(data):
        return None
    report = _Report(source.origin)
    try:
        report.parser.Parse(data.lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(
            f"{source.origin}: line {error.lineno}: not valid XML, or cut short "
            f"({expat.ErrorString(error.code)}). Write it again."
        ) from None
    for what, stated in (report.stated["testsuites"] | report.stated["testsuite"]).items():
        if stated > report.shown[what]:
            raise InputError(
                f"{source.origin}: counts {stated:,} {what}, but its tests show "
                f"{report.shown[what]:,}. Write it again with every test."
            )
    rows = list(report.rows.values())
    table = from_records([(rows, report.lines)], source.origin, source.columns)
    return table.holding(tool.without_empty(table.frame, _LABELS)).labelling(*_LABELS)


def is_report(file: Path) -> bool:
    """Whether an XML file is one, or was cut short before it could say."""
    with reading(file):
        text = read_text(file)
    return bool(_SUITE.search(text, 0, 2**16)) or not _ELEMENT.search(text)
