import subprocess
import sys

import pytest
from tests.read.reading import save

from clustergate.model.config import Config
from clustergate.model.errors import ConfigurationError
from clustergate.read.yaml_files import load_document, load_policy

RULES = "rules:\n  - id: qualité\n    metric: no\n    min: 7e-1\n"


def refusal(content, load=load_policy):
    with pytest.raises(ConfigurationError) as raised:
        load(save("p5.yaml", content))
    return str(raised.value)


@pytest.mark.parametrize(
    "content",
    [
        RULES,
        RULES.encode("utf-16"),
        RULES.encode("utf-8-sig"),
        RULES.encode("cp1252"),
        RULES.replace("\n", "\r\n"),
        RULES.replace(" ", "\xa0"),
        f"---\n{RULES}    max: ~\nmax_group_size: null\n---\n",
        '{"rules": [{"id": "qualité", "metric": "no", "min": 0.7}]}',
    ],
)
def test_a_resaved_policy_reads_as_the_clean_one(content):
    policy = load_policy(save("p.yaml", content))
    assert policy.origin == "p.yaml"
    assert (
        policy.rules
        == load_policy({"rules": [{"id": "qualité", "metric": "no", "min": 0.7}]}).rules
    )


def test_a_bound_at_the_top_of_the_file_has_a_fixed_message():
    expected = "p5.yaml: min_clusters: Input should be greater than or equal to 10"
    assert refusal("min_clusters: 5\n" + RULES) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RULES + "    min: 0.1\n", "line 5: the key 'min' repeats line 4"),
        (RULES + "    mni: 1\n", "line 5: rule 'qualité': unknown key 'mni'. Did you mean 'min'?"),
        (RULES + "min_cluster: 30\n", "line 5: unknown key 'min_cluster'. Did you mean"),
        (RULES + "    max: 1\n", "line 2: rule 'qualité': has both `min` and `max`"),
        (RULES + "    max_missing_fraction: 5\n", "line 5: rule 'qualité': max_missing_fraction"),
        (RULES.replace("7e-1", "70%"), "min: '70%' is not a number. For a rate, write 0.7."),
        (RULES.replace("7e-1", "0,7"), "line 4: rule 'qualité': min: '0,7' is not a number"),
        (RULES.replace("7e-1", "nan"), "finite number"),
        (RULES.replace(" 7e-1", ""), "line 4: the key 'min' has no value"),
        (RULES.replace("7e-1", "~"), "tests nothing"),
        (RULES.replace("    min", "\tmin"), "line 4: holds a tab"),
        (RULES.replace("no", '"no'), "line 3: not valid YAML"),
        (RULES.replace("no", "\x07"), "line 3: holds the control character"),
        (RULES.replace("no", "!env X"), "line 3: the tag '!env' is not read"),
        (RULES + "warn_on: [fail]\n", "line 5: warn_on: item 1: Input should be 'FAIL'"),
        (RULES + "require_groups: null\n", "line 5: require_groups: cannot be null"),
        (RULES + "require_groups: maybe\n", "'maybe' is neither true nor false"),
        (RULES + "---\n" + RULES, "line 6: a second document"),
        ("rules: [{id: a, metric: m, min: 0,7}]", "min: a comma ends the value here. Write 0.7."),
        ("rules:\n  - {metric: m, min: 1}", "line 2: rules: item 1: id: is required"),
        ("rules:\n  id: a\n", "line 1: rules: should be a list"),
        ("a: &a [1]\nb: [*a, *a]\n", "line 2: aliases"),
        ("[" * 500, "nested past the limit of 32 levels"),
        ("#" * (2**18 + 1), "larger than 256 KB"),
        ("# nothing yet\n", "the file is empty. It needs at least: rules."),
        ("- a\n", "should be keys with values"),
        (bytes(500), "not a text file"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_faulty_policy_names_the_line_and_the_fix(content, message):
    found = refusal(content)
    assert found.startswith("p5.yaml: ") and message in found


def test_a_fault_inside_an_evaluator_is_located():
    text = "dataset: d\nsystem: {recorded: r}\nevaluators:\n  - type: regex\n    patern: x\n"
    message = refusal(text, lambda path: load_document(Config, path))
    assert "line 5: evaluators: item 1: unknown key 'patern'" in message


def test_a_missing_file_and_a_faulty_dict():
    with pytest.raises(ConfigurationError, match=r"absent\.yaml: no such file"):
        load_policy("absent.yaml")
    with pytest.raises(ConfigurationError, match=r"^policy: rule 'a': metric: is required"):
        load_policy({"rules": [{"id": "a", "min": 1}]})


def test_reading_a_policy_does_not_import_polars():
    code = "import sys, clustergate.read.yaml_files; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
