"""Finds the functions that a configuration names as `module:function`."""

import inspect
import os
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple, cast

from clustergate.execute.outputs import error_text
from clustergate.model.cases import PAYLOADS
from clustergate.model.errors import ConfigurationError, listed, quoted, suggestion

Function = Callable[..., Any]
# The top-level modules that earlier runs imported from their projects' folders.
_project_modules: set[str] = set()
_FOR_A_SYSTEM = ("history", "session")
_FOR_A_JUDGE = (*PAYLOADS, "history", "metadata")


class UserFunction(NamedTuple):
    function: Function
    # What it is given by name, and whether each of those is required.
    takes: dict[str, bool]


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Search `folder` first, having forgotten the modules of earlier runs.

    Otherwise a second run in one process would judge the first project's `app`, or stale code.
    """
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in _project_modules]:
        del sys.modules[name]
    _project_modules.clear()
    place, before, working_folder = str(folder.resolve()), set(sys.modules), Path.cwd()
    sys.path.insert(0, place)
    invalidate_caches()
    try:
        yield
    finally:
        os.chdir(working_folder)  # Should the system have left it, reports would go astray.
        if place in sys.path:
            sys.path.remove(place)
        added = (name for name in set(sys.modules) - before if "." not in name)
        _project_modules.update(name for name in added if _is_from(name, folder))


def imported_files(folder: Path) -> list[str]:
    """The source files, relative to `folder`, of the modules that were imported from it."""
    place, names = folder.resolve(), list(sys.modules)
    present = {path.stem for path in place.iterdir()}
    own = {name for name in present.intersection(names) if _is_from(name, folder)}
    modules = (sys.modules[name] for name in names if name.partition(".")[0] in own)
    files = filter(None, (getattr(module, "__file__", None) for module in modules))
    return sorted(os.path.relpath(file, place) for file in files)


def load_system(target: str | Function, folder: Path, where: str) -> UserFunction:
    """The system's function, which takes the input first. `where` begins any message."""
    function = _load(target, folder, where)
    try:
        signature = inspect.signature(function)
        takes = _asked_for(_FOR_A_SYSTEM, function, list(signature.parameters.values())[1:])
        signature.bind(None, **takes)
    except TypeError as error:
        raise ConfigurationError(
            f"{where}: it must take one argument, the case's input, and may take "
            f"{listed(_FOR_A_SYSTEM)} after that: {error}."
        ) from None
    except ValueError:  # Some built-in functions have no signature.
        takes = {}
    return UserFunction(function, takes)


def load_judge(target: str | Function, folder: Path, where: str) -> UserFunction:
    function = _load(target, folder, where)
    try:
        signature = inspect.signature(function)
        takes = {"output": True} | _asked_for(_FOR_A_JUDGE, function, signature.parameters.values())
        signature.bind(**takes)
    except (TypeError, ValueError) as error:
        raise ConfigurationError(
            f"{where}: {error}. Name its parameters from {listed(_FOR_A_JUDGE)}, as in "
            "`def judge(output, expected)`."
        ) from None
    return UserFunction(function, takes)


def _asked_for(
    offered: Collection[str], function: Function, parameters: Iterable[inspect.Parameter]
) -> dict[str, bool]:
    bound = function.keywords if isinstance(function, partial) else {}
    names = set(offered) - set(bound)
    return {p.name: p.default is p.empty for p in parameters if p.name in names}


def _load(target: str | Function, folder: Path, where: str) -> Function:
    if not isinstance(target, str):
        return target
    module, _, path = target.partition(":")
    found = _import(module, folder, where)
    for name in path.split("."):
        if not hasattr(found, name):
            hint = suggestion(name, (other for other in dir(found) if not other.startswith("_")))
            raise ConfigurationError(f"{where}: {quoted(module)} has no {quoted(path)}. {hint}")
        found = getattr(found, name)
    if not callable(found):
        raise ConfigurationError(f"{where}: {quoted(target)} is not a function. Name one.")
    return cast(Function, found)


def _import(module: str, folder: Path, where: str) -> Any:
    top = module.partition(".")[0]
    local = PathFinder.find_spec(top, [str(folder.resolve())])
    if local and local.origin and top in sys.modules and not _is_from(top, folder):
        raise ConfigurationError(
            f"{where}: another module named {quoted(top)} is already imported, and would run in "
            f"place of {local.origin}. Rename yours."
        )
    try:
        return import_module(module)
    except (Exception, SystemExit) as error:
        raise ConfigurationError(
            f"{where}: cannot import {quoted(module)}: {_import_fault(error, folder)}"
        ) from error


def _import_fault(error: BaseException, folder: Path) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    if frames:
        return f"{frames[0].filename}: line {frames[0].lineno}: {error_text(error)}"
    if isinstance(error, SyntaxError):
        return f"{error.filename}: line {error.lineno}: SyntaxError: {error.msg}"
    return (
        f"{error_text(error)}. Write a module's name, such as `app` for app.py, that is installed "
        f"or in {folder.resolve()}."
    )


def _is_from(name: str, folder: Path) -> bool:
    """Whether this imported top-level module or package lies directly in `folder`."""
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None:
        return False
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
    return any(Path(place).parent.resolve() == folder.resolve() for place in places)
