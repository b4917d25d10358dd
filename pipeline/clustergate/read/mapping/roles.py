"""What a column's name suggests that it is. A guess can refuse or advise, and never decides."""

import re

from clustergate.model.names import fold

_NUMBER = r"(id|uuid|idx|index|no|num|number|name)?"
CLUSTER = re.compile(
    r"(conversation|session|thread|dialog|dialogue|patient|cluster|group)(id|uuid|key|no|number)?"
    r"|.*(conversation|convo?|session|thread|dialog|dialogue|chat|episode)(id|uuid)"
)
TURN = re.compile(rf"(turn|step|round|message|msg|utterance){_NUMBER}")
REPEAT = re.compile(
    r"(replicate|epoch|trial|attempt|try|retry|rep|repeat|repetition|seed|run|rerun|iter|iteration"
    rf"|rollout|generation|completion|draw){_NUMBER}"
)
CASE = re.compile(
    r"(task|question|example|sample|case|doc|item|instance|problem|prompt|query|test|testcase"
    rf"|input|userinput|q){_NUMBER}|request"
)
# Parts of a suite, in each of which the ids may start again.
SECTION = re.compile(rf"(file|task|subject|dataset|benchmark|suite|split|subset|category){_NUMBER}")
SYSTEM = re.compile(
    r".*(model|system|provider|variant|version|agent|candidate|experiment|checkpoint).*"
    rf"|(run|arm|config|method|approach|llm){_NUMBER}"
)
# Which of several scores of a case a row holds.
MEASURE = re.compile(rf"(metric|measure|scorer|evaluator){_NUMBER}|evaluation(name|resultid)")
# What the system did, or how well, which changes from run to run.
RESULT = re.compile(
    r".*(score|correct|reward|success|match|latency|duration|tokens|cost|error|answer|output"
    r"|reason|explanation|feedback|prediction|verdict).*"
    r"|pass.*|acc|outcome|status|result|grade|rating|response|completion|comment"
)
# Made anew for each row of each run.
EPHEMERAL = re.compile(
    r"(uu|gu)id|(run|trace|span|request|response|call|log|event)(id|uuid)|.*time.*"
)
ID_NAME = re.compile(r"(?i:(^|[_. -])(id|uuid|key))$|[a-z]I[dD]$")


def is_named(name: str, *roles: re.Pattern[str]) -> bool:
    """In any spelling and at any depth: `conversationId`, `metadata.Conversation ID`."""
    forms = [re.sub(r"[\W_]", "", fold(form)) for form in (name, name.rpartition(".")[2])]
    return any(role.fullmatch(form) for role in roles for form in forms)
