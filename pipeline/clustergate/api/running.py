"""The function that calls a system, and then judges its run."""

from collections.abc import Callable
from typing import Any, Unpack

from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.result import Result
from clustergate.model.options import Keywords
from clustergate.read.yaml_files import PolicySource
from clustergate.running.project import ConfigSource, load_project


def run(
    config: ConfigSource = "clustergate.yaml",
    policy: PolicySource | None = None,
    baseline: Any = None,
    resume: str | None = None,
    *,
    retry_errors: str | None = None,
    no_policy: bool = False,
    progress: Callable[[int, int], None] | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """Call a system on every case, score its outputs, store the run and decide.

    Args:
        config: A path, or a dict in which a `callable` may be the function itself.
        policy: A path, a dict or a `Policy`. By default `release.yaml`, beside the configuration
            or in the current folder.
        baseline: A source to compare with, a list of them, or a range such as `"v1~0..6"`.
            `"latest"` is the run before this one.
        resume: An unfinished run. Its stored calls are not made again.
        retry_errors: A finished run. The new run keeps its answers, and repeats what errored.
        no_policy: Run and store without deciding.
        progress: Called with the number of calls done, and their total.
        **options: As on the command line.

    Raises:
        ConfigurationError: The configuration or the policy is absent or invalid. No call was made.
        InputError: The dataset or the baseline cannot be read. No call was made.
        UnfinishedRunError: Ctrl-C or SIGTERM came, or a late call never ended under
            `concurrency: 1`. The finished calls are stored.
    """
    project = load_project(config, policy, no_policy)
    request = CheckedRequest.of(project.policy, options, compares=baseline is not None)
    from clustergate.analysis.evaluation import evaluate
    from clustergate.running.runner import run_project

    return evaluate(run_project(project, baseline, resume, retry_errors, request, progress))
