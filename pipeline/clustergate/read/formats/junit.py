"""JUnit XML, as test runners write it. A test is a case, and its properties are columns."""

import re
from pathlib import Path
from xml.parsers import expat

from clustergate.model.cases import ERROR, ID
from clustergate.model.errors import InputError
from clustergate.read import limits
from clustergate.read.files import Source, ending, read_text
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.json_text import Record
from clustergate.read.formats.records import from_records
from clustergate.read.formats.registry import known_endings, read_file
from clustergate.read.table import Table, combine

_SUITE = re.compile(rb"<testsuites?[\s/>]")
_LABELS = ("suite", "classname", "name", "time")
_OWN = (ID, "passed", *_LABELS)


class _Report:
    """Takes the parser's events, so that no tree and none of a test's output is held."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.rows: dict[str, Record] = {}
        self.lines: list[int] = []
        self.stated_failures = self.failures = 0
        self._open: list[str] = []
        self._suites: list[str | None] = []
        self._test: Record | None = None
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
            self._describe(self._test, tag, attributes)
        elif tag == "testsuite":
            if not self._suites:
                counts = (attributes.get(key, "") for key in ("failures", "errors"))
                self.stated_failures += sum(int(n) for n in counts if re.fullmatch(r"\d{1,18}", n))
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
        suite, classname = self._suites[-1] if self._suites else None, attributes.get("classname")
        case = f"{scope}::{name}" if (scope := classname or suite) else name
        # A test that appears again, as after a rerun, passes only if it did each time.
        if case not in self.rows:
            labels = (suite, classname, name, attributes.get("time"))
            self.rows[case] = dict(zip(_OWN, (case, True, *labels), strict=True))
            self.lines.append(self.parser.CurrentLineNumber)
        self._test = self.rows[case]
        if attributes.get("status") in ("notrun", "disabled"):
            self._describe(self._test, "skipped", {})

    def _describe(self, test: Record, tag: str, attributes: dict[str, str]) -> None:
        self.failures += tag in ("failure", "error")
        if tag == "failure" or (tag == "skipped" and attributes.get("type") == "pytest.xfail"):
            test["passed"] = False
        elif tag in ("error", "skipped"):
            test["passed"] = False if test["passed"] is False else None
            test[ERROR] = f"{tag}: {attributes.get('message', '')}".removesuffix(": ")
        elif tag == "property" and (name := attributes.get("name")):
            is_taken = name.casefold() in (*_OWN, ERROR)
            test[f"properties.{name}" if is_taken else name] = attributes.get("value")


def read(data: bytes, source: Source) -> Table | None:
    if not _SUITE.search(data, 0, 2**16):
        return None
    report = _Report(source.origin)
    try:
        report.parser.Parse(data.lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(
            f"{source.origin}: line {error.lineno}: not valid XML, or cut short "
            f"({expat.ErrorString(error.code)}). Write it again."
        ) from None
    if report.stated_failures > report.failures:
        raise InputError(
            f"{source.origin}: counts {report.stated_failures:,} failures and errors, but its "
            f"tests show {report.failures:,}. Write it again with every test."
        )
    rows = list(report.rows.values())
    table = from_records([(rows, report.lines)], source.origin, source.columns)
    return table.holding(tool.without_empty(table.frame, _LABELS)).labelling(*_LABELS)


def read_folder(files: list[Path], source: Source) -> Table | None:
    """A report for each class. Beside other results, an XML file is a report about those."""
    if any(ending(file) in known_endings() for file in files):
        return None
    reports = (f for f in files if ending(f) == ".xml" and _SUITE.search(read_text(f), 0, 2**16))
    tables = {str(f.relative_to(source.path)): read_file(source._replace(path=f)) for f in reports}
    return combine(tables, source.origin, "file") if tables else None
