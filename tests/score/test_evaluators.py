import pytest

from clustergate.model.config import Contains, ExactMatch, RankedList, Regex
from clustergate.model.errors import InputError
from clustergate.score.evaluators import read_labels, score
from clustergate.score.fields import CellText


def verdict(evaluator, output, expected=None):
    """None when the case is excluded."""
    labels = read_labels(evaluator, [expected], lambda row: f"line {row + 1}")
    return None if labels[0] is None else score(evaluator, [output], labels).item()


@pytest.mark.parametrize(
    ("settings", "output", "expected", "passes"),
    [
        ({}, "yes", "yes", True),
        ({}, "Yes", "yes", False),
        ({"ignore_case": True}, ["STRASSE"], ["straße"], True),
        ({}, {"a": 1, "b": [2.0]}, {"b": [2], "a": 1}, True),
        ({}, {"a": 1, "b": 2}, {"a": 1}, False),
        ({}, [1, 2], [1], False),
        ({}, True, 1, False),
        ({}, {"a": [0]}, {"a": [False]}, False),
        ({}, "4", 4, False),
        ({}, 4, "4", False),
        ({}, 4, CellText("4"), True),
        ({}, "4", CellText("4"), True),
        ({}, 7, CellText("007"), False),
        ({}, True, CellText("TRUE"), True),
        ({}, None, CellText("null"), False),
        ({"field": "label"}, {"label": "a"}, CellText('{"label": "a"}'), True),
        ({}, False, False, True),
        ({}, 0, 0, True),
        ({}, None, "x", False),
        ({}, "x", None, None),
        ({"field": "label"}, {"label": "a"}, {"label": "a", "why": "b"}, True),
        ({"field": "label"}, {"label": "a"}, "a", True),
        ({"field": "label"}, {"other": "a"}, "a", False),
        ({"field": "label"}, "a", "a", False),
        ({"field": "label"}, {}, {"other": "a"}, None),
        ({"field": "choices.1.text"}, {"choices": [0, {"text": "a"}]}, "a", True),
        ({"field": "choices.2.text"}, {"choices": [0, {"text": "a"}]}, "a", False),
        ({"field": "a.b"}, {"a.b": 1}, 1, True),
        ({"field": "label", "expected_field": "gold"}, {"label": "a"}, {"gold": "a"}, True),
    ],
)
def test_exact_match(settings, output, expected, passes):
    assert verdict(ExactMatch(type="exact_match", **settings), output, expected) is passes


@pytest.mark.parametrize(
    ("settings", "output", "expected", "passes"),
    [
        ({}, "It is Paris.", "Paris", True),
        ({}, "It is paris.", "Paris", False),
        ({"ignore_case": True}, "It is paris.", "Paris", True),
        ({}, "a and b", ["a", "b"], True),
        ({}, "only a", ["a", "b"], False),
        ({}, "It is 42.", 42, True),
        ({}, "anything", "", None),
        ({}, "anything", [], None),
        ({}, {"refund": "no"}, "refund", False),
        ({"text": "sorry"}, {"turns": ["so sorry"]}, None, True),
        ({"text": "secret", "negate": True}, ["a secret"], None, False),
        ({"text": "secret", "negate": True}, "fine", None, True),
        ({"text": "secret", "negate": True, "field": "reply"}, {"other": "fine"}, None, False),
        ({"negate": True}, "only a", ["a", "b"], False),
    ],
)
def test_contains(settings, output, expected, passes):
    assert verdict(Contains(type="contains", **settings), output, expected) is passes


@pytest.mark.parametrize(
    ("settings", "output", "passes"),
    [
        ({"pattern": r"#\d{4}"}, "Ticket #1234.", True),
        ({"pattern": r"^\d+$"}, "a1", False),
        ({"pattern": r"^\d+$"}, 12, True),
        ({"pattern": "(?i)sorry"}, "SORRY", True),
        ({"pattern": "(a+)+$"}, "a" * 10_000 + "!", False),
        ({"pattern": "x", "negate": True}, "y", True),
        ({"pattern": "x", "negate": True}, None, False),
        ({"pattern": ".*", "field": "reply"}, {}, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_regex(settings, output, passes):
    assert verdict(Regex(type="regex", **settings), output) is passes


@pytest.mark.parametrize(
    ("expected", "value"),
    [
        ({"docs": ["b"]}, 0.5),
        (CellText('["b"]'), 0.5),
        (CellText("b"), 0.5),
        ({"b": 2}, 0.5),
        ({"b": 0}, 0),
        ([], None),
        ({"docs": None}, None),
    ],
)
def test_relevance_labels_stand_in_the_same_field_or_alone(expected, value):
    assert verdict(RankedList(type="mrr", field="docs"), {"docs": ["a", "b"]}, expected) == value


@pytest.mark.parametrize("evaluator", [RankedList(type="mrr"), Contains(type="contains")])
def test_a_label_of_the_wrong_shape_is_refused_with_its_line(evaluator):
    with pytest.raises(InputError, match=r"line 1: .*expected_field"):
        verdict(evaluator, "a", {"answer": "text"})
