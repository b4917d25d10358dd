import sys
from functools import partial
from pathlib import Path

import pytest

from clustergate.execute.importing import importing_from, load_system
from clustergate.model.errors import ConfigurationError


def project(name, **modules):
    folder = Path(name)
    folder.mkdir()
    for module, source in modules.items():
        (folder / f"{module}.py").write_text(source)
    return folder


def answer_of(folder, target="bot:answer"):
    with importing_from(folder):
        return load_system(target, folder, "clustergate.yaml: system").function(None)


def test_two_projects_with_the_same_module_names_never_share_code():
    source, path = "import helper\ndef answer(_): return helper.NAME", list(sys.path)
    folders = [project(name, bot=source, helper=f"NAME = {name!r}") for name in ("old", "new")]
    assert [answer_of(folder) for folder in folders] == ["old", "new"]
    assert sys.path == path


def test_a_system_that_changes_folder_does_not_take_us_along():
    here = Path.cwd()
    assert answer_of(project("p", bot="import os\nos.chdir('p')\nanswer = str")) == "None"
    assert Path.cwd() == here


def test_a_method_of_an_object_and_an_installed_function_can_be_named():
    folder = project("p", bot="class Bot:\n  def reply(self, _): return 1\nbot = Bot()")
    assert answer_of(folder, "bot:bot.reply") == 1
    assert answer_of(folder, "json:dumps") == "null"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def answers(_): pass", "Did you mean 'answers'"),
        ("answer = 3", "not a function"),
        ("def answer(question, context): pass", "one argument"),
        ("\nimport absent_library", r"bot\.py: line 2: ModuleNotFoundError.*absent_library"),
        ("raise SystemExit(0)", r"bot\.py: line 1: SystemExit"),
        ("\n\ndef answer(:", r"bot\.py: line 3: SyntaxError"),
    ],
)
def test_a_function_that_cannot_be_used_is_refused(source, message):
    with pytest.raises(ConfigurationError, match=f"clustergate.yaml: system: .*{message}"):
        answer_of(project("p", bot=source))


@pytest.mark.parametrize(
    ("function", "takes"),
    [
        (lambda message, history, *, session=None: 1, ["history", "session"]),
        (lambda history: 1, []),
        (lambda message, **more: 1, []),
        (partial(lambda message, session: 1, session="the user's own client"), []),
    ],
)
def test_a_system_is_given_only_what_it_names_after_its_input(function, takes):
    assert list(load_system(function, Path(), "system").takes) == takes


def test_a_module_that_another_would_shadow_is_refused():
    with pytest.raises(ConfigurationError, match="already imported"):
        answer_of(project("p", json="def dumps(_): return 'mine'"), "json:dumps")
