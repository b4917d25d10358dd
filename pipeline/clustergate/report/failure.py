"""What stands in every format when a command ends without a result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from clustergate.report.files import json_text
from clustergate.report.text import plain_lines


@dataclass(frozen=True)
class Failure:
    label: str
    message: str
    exit_code: int
    # A crash's traceback. It goes to stderr alone, since reports get shared.
    trace: str = ""

    def __str__(self) -> str:
        return plain_lines(f"{self.label}: {self.message}")

    def to_dict(self) -> Any:
        from clustergate.model.results import to_json_form
        from clustergate.report.documents import ErrorDocument

        return to_json_form(ErrorDocument(exit_code=self.exit_code, error=str(self)))

    def render(self, ending: str) -> str | bytes:
        from clustergate.report import frames, junit, markdown, pages

        formats: dict[str, Callable[[str, int], str | bytes]] = {
            ".html": pages.failure_page,
            ".md": markdown.failure_markdown,
            ".xml": junit.failure_junit,
            ".parquet": lambda *error: frames.parquet(frames.failure_frame(*error)),
            ".json": lambda *error: json_text(self.to_dict()),
        }
        return formats[ending](str(self), self.exit_code)
