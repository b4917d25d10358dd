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
        from clustergate.model.results import ErrorDocument, to_json_form

        return to_json_form(ErrorDocument(exit_code=self.exit_code, error=str(self)))

    def render(self, ending: str) -> str | bytes:
        from clustergate.report import frames, junit
        from clustergate.report.blocks import Card, Outline, Paragraph
        from clustergate.report.renderers import html, markdown
        from clustergate.report.sections import banners

        message = [Paragraph(line) for line in str(self).split("\n")]
        outline: Outline = [[banners.failure(self.exit_code)], [Card(message)]]
        formats: dict[str, Callable[[], str | bytes]] = {
            ".html": lambda: html.render(outline),
            ".md": lambda: markdown.render(outline),
            ".xml": lambda: junit.failure_junit(str(self), self.exit_code),
            ".parquet": lambda: frames.parquet(frames.failure_frame(str(self), self.exit_code)),
            ".json": lambda: json_text(self.to_dict()),
        }
        return formats[ending]()
