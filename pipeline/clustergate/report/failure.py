"""What stands in every format when a command ends without a decision."""

from dataclasses import dataclass
from typing import Any

from clustergate.model.states import Action
from clustergate.report.files import json_text


@dataclass(frozen=True)
class Failure:
    label: str
    message: str
    exit_code: int
    # A crash's traceback. It goes to stderr alone, since reports get shared.
    trace: str = ""

    def __str__(self) -> str:
        return f"{self.label}: {self.message}"

    def to_dict(self) -> dict[str, Any]:
        from clustergate.model.results import SCHEMA_VERSION

        return {
            "schema_version": SCHEMA_VERSION,
            "action": Action.BLOCK.value,
            "exit_code": self.exit_code,
            "error": {"label": self.label, "message": self.message},
        }

    def render(self, ending: str) -> str | bytes:
        return json_text(self.to_dict())
