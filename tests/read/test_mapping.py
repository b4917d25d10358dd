"""From a raw table to cases: ids, groups, filters, suites and the long form."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.read.reading import INPUTS, column, read, refusal, save, scores
from tests.read.tool_logs import write_jsonl

import clustergate as cg
from clustergate.model.errors import InputError
from clustergate.model.options import Options
from clustergate.model.values import to_scores
from clustergate.read.sources import reshape


def table(*lines, name="a.csv"):
    return save(name, "\n".join(lines) + "\n")


def test_aliases_are_mapped_and_stay_as_labels():
    run = read(table("Case_ID,cluster_id,epoch,score", " a ,g,1,1", "a,g,2,0"))
    assert run.cases["id", "group_id", "replicate"].rows() == [("a", "g", "1"), ("a", "g", "2")]
    assert set(run.labels) == {"Case_ID", "cluster_id", "epoch"}


def test_a_trial_that_the_id_names_is_no_replicate():
    run = read(table("id,trial,score", "a,0,1", "a,1,0"), id=["id", "trial"], group="id")
    assert run.cases["id", "group_id", "original_id"].rows() == [
        ("a/0", "a", "a"),
        ("a/1", "a", "a"),
    ]
    assert "replicate" not in run.cases.columns


@given(st.sets(st.tuples(*[st.text("a/\\", min_size=1, max_size=3)] * 2), min_size=1))
def test_composite_ids_never_collide(pairs):
    run = read(pl.DataFrame(list(pairs), ["x", "y"], orient="row"), id=["x", "y"])
    assert run.cases["id"].n_unique() == len(pairs)


def test_options_reach_into_metadata_and_payloads():
    rows = [{"metadata": {"n": n}, "input": {"topic": "t"}, "expected": "yes"} for n in (1, 2)]
    run = read(write_jsonl("a.jsonl", rows), id="metadata.n", group="input.topic", slice="expected")
    assert run.cases["id", "group_id", "expected"].rows() == [("1", "t", "yes"), ("2", "t", "yes")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "topc"}, "--group 'topc': no such column. Did you mean 'topic'?"),
        ({"group": "blank"}, "--group 'blank': the column is empty"),
        ({"id": "blank"}, "--id 'blank': the column is empty"),
        ({"replicate": "blank"}, "--replicate 'blank': the column is empty"),
        ({"replicate": "some"}, "line 3: the row has no replicate"),
        ({"where": "topic=z"}, "matches no row. Choose from 'x', 'y'"),
        ({"group_pattern": "^(a)_"}, "line 3: --group-pattern '^(a)_' captures nothing in the id"),
        ({"group_pattern": "_"}, "with the group in parentheses"),
        ({"group_pattern": "(a"}, "not a usable regular expression: unclosed group"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(options, message):
    assert message in refusal(table("id,topic,blank,some", "a_1,x,,1", "b_1,y,,"), **options)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["id,score", "a,1", "b,1", "a,0"], "line 4: id 'a' appears again, after line 2. Give"),
        (["id,model,score", "a,x,1", "a,y,1"], "choose one with --where model=x"),
        (["id,turn,score", "a,1,1", "a,2,1"], "--id id --id turn --group id"),
        (["id,trial,score", "a,1,1", "a,1,1"], "id 'a', replicate '1' appears again"),
        (
            ["patient,gland,pet", "1,1,0", "1,2,0", "2,1,1", "2,2,0"],
            "such as --id patient --id gland",
        ),
    ],
)
def test_an_unclear_identity_is_refused_with_the_option_to_use(lines, message):
    assert message in refusal(table(*lines))


def test_only_a_real_error_is_an_error():
    errors = ["", False, None, float("nan"), "None", 0, {}, "boom", {"code": 5}, True]
    run = read(write_jsonl("a.jsonl", [{"id": n, "error": e} for n, e in enumerate(errors)]))
    assert column(run, "error") == [None] * 7 + ["boom", '{"code":5}', "true"]
    assert "error" not in read(table("id,error,time_order", "a,FALSE,")).cases.columns


def test_lists_of_groups_and_empty_groups():
    groups = [["b", "a"], ["a"], [], None, "NaN", "NA", "[draft] x", {"k": 1}]
    run = read(write_jsonl("a.jsonl", [{"id": n, "group_id": g} for n, g in enumerate(groups)]))
    assert column(run, "group_id") == ["a", "a", None, None, None, "NA", "[draft] x", '{"k":1}']
    assert column(run, "@several_groups") == [True] + [False] * 7
    run = read(pl.DataFrame({"id": [1, 2], "topics": [[1, 2], [3]]}), group="topics")
    assert run.cases["group_id", "@several_groups"].rows() == [("1", True), ("3", False)]


def test_a_failed_replicate_is_in_the_group_of_its_case():
    run = read(table("id,group_id,trial,error", "a,g,1,", "a,,,boom", "b,g,1,", "b,h,2,"))
    assert column(run, "group_id") == ["g", "g", "g", "h"]
    assert not run.cases["replicate"].has_nulls()


def test_declared_groups_can_be_merged_but_never_split_or_turned_off():
    path = table("id,group_id,user,lang", "a,g,u,en", "b,g,,fr", "c,h,u,en", "d,i,,en")
    assert column(read(path, group="user"), "group_id") == ["u", "u", "u", "i"]
    assert "would split the declared group 'g'" in refusal(path, group="lang")
    assert "would split the declared group 'g'" in refusal(path, group_pattern="(.)")
    assert column(read(path, no_group=True), "group_id") == ["g", "g", "h", "i"]


@pytest.mark.parametrize(
    "name",
    ["conversation_id", "conversationId", "Session ID", "metadata.thread_id", "metadata.group_id"],
)
def test_an_undeclared_cluster_is_refused_with_both_ways_out(name):
    path = table(f"id,{name}", "a,x", "b,x")
    assert f"{name!r} repeats" in refusal(path)
    assert "--group " in refusal(path) and "--no-group" in refusal(path)
    assert column(read(path, group=name), "group_id") == ["x", "x"]
    assert reshape(read(path, no_group=True), Options.parse(where="id=a")).columns.no_group


def test_what_counts_as_a_repeating_cluster():
    read(table("id,trial,session_id", "a,1,x", "a,2,x", "b,1,y", "c,1,", "d,1,"))
    read(table("id,group_id,session_id", "a,g,x", "b,h,x"))
    assert "repeats" in refusal(table("id,group_id,session_id", "a,g,x", "b,,y", "c,,y"))
    assert "--group q " in refusal(table("q,turn", "1,1", "1,2"), id=["q", "turn"])


@pytest.mark.parametrize("counter", ["attempt", "seed", "Rollout Index", "metadata.repeat"])
def test_an_id_that_counts_attempts_names_its_cluster(counter):
    path = table(f"q,{counter}", "1,1", "1,2")
    assert "--group q " in refusal(path, id=["q", counter])
    assert read(path, id=["q", counter], group="q").cases.height == 2


@pytest.mark.parametrize(
    ("name", "options"),
    [("message", {"group": "message"}), ("x", {"group_pattern": "(.)"}), ("group_id", {})],
)
def test_groups_cannot_be_finer_than_a_named_cluster(name, options):
    path = table(f"id,{name},conversation_id", "a,hi,x", "b,bye,x", "c,how,y", "d,why,y")
    assert "the groups split them. Use --group conversation_id" in refusal(path, **options)
    assert column(read(path, group="conversation_id"), "group_id") == ["x", "x", "y", "y"]


def test_groups_may_be_coarser_than_a_named_cluster():
    path = table("id,user,session_id", "a,u,x", "b,u,x", "c,u,y", "d,v,z")
    assert column(read(path, group="user"), "group_id") == ["u", "u", "u", "v"]


@pytest.mark.parametrize(
    ("name", "options"), [("group_id", {}), ("conversation_id", {}), ("doc", {"group": "doc"})]
)
def test_a_group_named_on_its_first_row_only_is_refused(name, options):
    path = table(f"id,{name}", "a,x", "b,", "c,", "d,y", "e,z", "f,")
    assert f"line 3: the column {name!r} names each group on one row" in refusal(path, **options)


def test_cases_without_a_group_may_stand_between_groups():
    read(table("id,group_id", "a,x", "b,x", "c,", "d,y", "e,"))
    read(table("id,group_id,error", "a,x,", "b,,boom", "c,y,", "d,,boom"))


@pytest.mark.parametrize("with_suite", [False, True])
@pytest.mark.parametrize("failed", [",,", "N/A,,", ",,30000"])
def test_rows_with_no_label_and_no_score_are_missing(with_suite, failed):
    rows = [f"{n},new,1,200" if n < 300 else f"{n},{failed}" for n in range(400)]
    suite = table("id", *map(str, range(400)), name="suite.csv") if with_suite else None
    policy = {"rules": [{"id": "floor", "metric": "passed", "min": 0.9}]}
    result = cg.gate(table("id,model,passed,ms", *rows), policy, where="model=new", suite=suite)
    row = next(row for row in result.to_dict()["metrics"] if row["metric"] == "passed")
    assert (row["observed"], row["missing"], result.exit_code) == (300, 100, 3)


def test_a_filter_on_a_sparse_flag_leaves_scored_rows_out():
    run = read(table("id;hard;score", "a;yes;0,5", "b;;0,5", "c;;"), where="hard=yes")
    assert run.cases["id", "score"].rows() == [("a", "0.5"), ("c", None)]
    assert "left out 1 rows with no 'hard'" in run.notes[0]


def test_an_errored_row_without_the_filter_column_is_missing_once():
    lines = ["a,x,1,", "a,y,0,", "a,,,boom", "b,,1,boom", "b,,,boom", "c,,1,", "d,y,,boom"]
    run = read(table("id,model,score,error", *lines), where="model=x")
    assert run.cases["id", "score", "error"].rows() == [("a", "1", None), ("b", None, "boom")]


@pytest.mark.parametrize(
    ("value", "ids"),
    [("True", "ab"), ("1", "cd"), ("1.00", "cd"), ("01", "e"), ("1.1", "f"), ("x", "h")],
)
def test_a_filter_sees_through_respelled_booleans_and_whole_numbers(value, ids):
    labels = ["true", "TRUE", "1", "1.0", "01", "1.1", "1.10", "x", "X", None]
    frame = pl.DataFrame({"id": list("abcdefghij"), "label": labels, "score": 1})
    assert column(read(frame, where={"label": value}), "id") == list(ids)


def test_a_filter_keeps_lines_and_payloads_with_their_rows():
    frame = pl.DataFrame({"id": ["a", "a"], "new": [False, True], "output": ["old", "new"]})
    run = read(frame, where={"new": True})
    assert run.place(0) == "frame: row 2"
    assert run.payloads(["a"]).rows() == [("a", '"new"')]


@pytest.fixture
def suite():
    lines = ["id,group_id,lang,metadata.turn,score", "a,g,en,1,1", "b,g,fr,2,1", "c,h,en,1,1"]
    return table(*lines, name="suite.csv")


def test_a_suite_adds_absent_cases_and_groups_but_never_scores(suite):
    run = read(table("id,score,output", "b,0,hi", "a,,"), suite=suite)
    assert run.cases["id", "group_id", "lang", "metadata.turn", "score", "error"].rows() == [
        ("b", "g", "fr", "2", "0", None),
        ("a", "g", "en", "1", None, None),
        ("c", "h", "en", "1", None, "never ran"),
    ]
    assert run.payloads(["b", "c"]).rows() == [("b", '"hi"'), ("c", None)]
    assert "score" not in read(table("id,f1", "a,1"), suite=suite).cases.columns
    unscored = read(table("id,score", "a,"), suite=suite, slice="score")
    assert column(unscored, "score") == [None] * 3


@pytest.mark.parametrize(
    ("lines", "where", "absent"),
    [
        (["id,model", "a,x", "a,y", "b,y", "c,x"], "model=x", ["b"]),
        (["id,model", "a,x"], "lang=en", ["c"]),
        (["id,hard", "a,yes", "b,no"], "hard=yes", ["c"]),
    ],
)
def test_a_filter_and_a_suite_together(suite, lines, where, absent):
    cases = read(table(*lines), suite=suite, where=where).cases
    assert cases.filter(error="never ran")["id"].to_list() == absent


def test_results_that_disagree_with_the_suite_are_refused(suite):
    message = refusal(table("id,group_id", "a,g", "b,h"), suite=suite)
    assert "line 3: the id 'b' is in the group 'h' here and in 'g' in suite.csv" in message
    assert "the suite suite.csv lacks 'z'" in refusal(table("id,score", "z,1"), suite=suite)


def test_a_suite_follows_the_column_options():
    suite = table("q,turn", "1,1", "1,2", "2,1", name="suite.csv")
    path = table("q,turn,trial,score", "1,1,0,1", "1,1,1,1")
    cases = read(path, id=["q", "turn"], group="q", suite=suite).cases
    assert cases["id", "group_id", "replicate"].rows()[2:] == [("1/2", "1", "0"), ("2/1", "2", "0")]


LONG = "case_id,group_id,criterion,passed,score,score_min,score_max,reason"


def test_the_long_form_becomes_a_column_for_each_criterion():
    run = read(table(LONG, "a,g,exact,true,,,,x", "a,g,tone,,4,1,5,y", "b,g,exact,false,,,,z"))
    assert run.cases["id", "group_id", "tone.reason"].rows() == [("a", "g", "y"), ("b", "g", None)]
    assert (scores(run, "exact"), scores(run, "tone")) == ([1, 0], [4, None])
    assert [(metric.id, metric.range) for metric in run.metrics] == [("tone", (1, 5))]


@pytest.mark.parametrize("options", [{}, {"id": "traceId"}])
def test_a_row_for_each_name_and_value_is_the_long_form(options):
    run = read(INPUTS / "name_value_scores.csv", **options)
    assert column(run, "id") == [f"t{n}" for n in range(100)]
    assert (sum(scores(run, "correctness")), sum(scores(run, "is_polite"))) == (50, 100)
    assert "value" not in run.cases.columns


@pytest.mark.parametrize(
    "lines",
    [
        ["id,metric,score", "a,f1,0.5", "a,em,0", "b,f1,1"],
        ["id,run_id,key,score", "1,a,f1,0.5", "2,a,em,0", "3,b,f1,1"],
    ],
)
def test_other_names_for_the_long_form(lines):
    cases = read(table(*lines)).cases
    assert cases["id", "f1", "em"].rows() == [("a", "0.5", "0"), ("b", "1", None)]


def test_named_values_are_not_pooled_even_with_no_case_in_common():
    run = read(table("id,name,value", "1,f1,1", "2,em,0", "3,f1,1", "4,em,0"))
    assert scores(run, "f1") == [1, None, 1, None]


def test_a_name_that_describes_the_case_is_no_criterion():
    path = table(
        "id,name,evaluator,model,score", "a,x,p,1,1", "b,x,q,1,0", "c,y,p,1,1", "a,x,p,2,1"
    )
    assert scores(read(path, where="model=1"), "score") == [1, 0, 1]
    path = table("id,name,score", "a,new,1", "a,old,0", "b,new,1")
    assert scores(read(path, where="name=new"), "score") == [1, 1]


@pytest.mark.parametrize("share", [0.02, 0.3, 1])
def test_the_long_form_agrees_with_a_pivot_however_sparse(share):
    rows = [(f"c{case}", f"k{k:03}", case * 1000 + k) for case in range(60) for k in range(150)]
    long = pl.DataFrame(rows, ["id", "criterion", "score"], orient="row")
    long = long.sample(fraction=share, shuffle=True, seed=1)
    expected = long.pivot("criterion", index="id", values="score")
    assert read(long).cases[expected.columns].equals(expected)


def test_a_bad_value_in_the_long_form_keeps_its_line():
    run = read(table(LONG, "a,g,exact,true,,,,", "b,g,tone,,1,,,", "a,g,tone,,good,,,"))
    assert run.place(to_scores(run.cases["tone"]).first_bad_row) == "a.csv: line 4"


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("a,g,tone,,2,1,5,", "line 3: id 'a', criterion 'tone' appears again"),
        ("a,h,other,,2,,,", "the id 'a' is in two groups"),
        ("b,g,tone,,2,1,10,", "needs one score_min and one larger score_max"),
        ("b,g,,,2,,,", "line 3: the row has no criterion"),
        ("b,g,Error,,2,,,", "has a reserved name"),
        ("b,g,Tone,,2,,,", "have the same name"),
    ],
)
def test_a_faulty_long_form_is_refused(second, message):
    assert message in refusal(table(LONG, "a,g,tone,,4,1,5,", second))


def test_reshaping_applies_only_what_is_new():
    path = table("q,turn,user,output", "1,1,u,w", "1,2,u,x", "2,1,u,y", "3,1,v,z")
    options = {"id": ["q", "turn"], "group": "q"}
    run = read(path, **options)
    assert reshape(run, Options.parse(**options)) is run
    merged = reshape(run, Options.parse(group="user", where="turn=1"))
    assert merged.cases["id", "group_id"].rows() == [("1/1", "u"), ("2/1", "u"), ("3/1", "v")]
    assert merged.payloads(["2/1"]).rows() == [("2/1", '"y"')]
    with pytest.raises(InputError, match="would split"):
        reshape(run, Options.parse(group="turn"))
