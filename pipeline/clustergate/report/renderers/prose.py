"""What every renderer looks for in our own sentences."""

import re

from clustergate.model.policy import Policy, Rule

LEFT_OUT = (
    "The rest of this section is left out, for length. JSON and Parquet are never cut, "
    "and JSON lists cases under `--failures`."
)
# Only our own keys, options and commands count as code, so that users' backticks stay text.
_KEYS = "|".join([*Policy.model_fields, *Rule.model_fields, "range", "time_order", "group_id"])
_CODE = re.compile(rf"`((?:{_KEYS})(?:: [\w.]+)?|--[a-z-]+|clustergate [a-z]+)`")
_INTERVAL_GAP = re.compile(r"(?<=[\d%],) (?=[-+]?[\d.]+%?\])| (?=sha256:)")


def code_spans(sentence: str) -> list[tuple[str, bool]]:
    """A sentence in pieces, each with whether it stood in backticks."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(_CODE.split(sentence))]


def excerpt(text: str, longest: int) -> str:
    """The text with plain line breaks, saying how much of it was cut."""
    cut = f"… (cut: {len(text) - longest:,} more characters)" * (len(text) > longest)
    return text[:longest].replace("\r\n", "\n").replace("\t", "    ") + cut


def glue_intervals(sentence: str, glue: str) -> str:
    """Put `glue` for the space in an interval or before a digest, so that no line breaks there."""
    return _INTERVAL_GAP.sub(glue, sentence)
