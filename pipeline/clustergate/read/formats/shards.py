"""Whether a folder's files are all of one finished run. A lost shard may hold the failures."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from clustergate.model.errors import InputError, listed, quoted

_SUCCESS = "_SUCCESS"
_TEMPORARY = re.compile(
    r"^_temporary$|.\.tmp\b|.\.(temp|part|partial|inprogress|incomplete|crdownload|_COPYING_)$"
)
_ONE_OF_TOTAL = re.compile(r"(.*?)\d+-of-(\d+)\D*")
_NUMBERED = re.compile(r"([^\d=]*)(\d{1,6})(?![^\W_])")
# These count from 0. Others may count from 1.
_HADOOP_PART = re.compile(r"(^|/)part-\d{5}\b")
_SHARD_WORD = re.compile(r"(?i)(part|shard|chunk)[-_. ]?$")


def refuse_temporary(folder: Path, names: Iterable[str]) -> None:
    for name in filter(_TEMPORARY.search, names):
        raise InputError(
            f"{folder}: holds {quoted(name)}, so it is still being written, or its writer died. "
            "Finish the job or, if that is left from an earlier one, remove it."
        )


def refuse_lost_shards(folder: Path, names: Collection[str], empty: Collection[str]) -> None:
    """Spark skips or empties a part that has no rows, but then marks the folder as finished."""
    counted = [match.groups() for match in map(_ONE_OF_TOTAL.fullmatch, names) if match]
    for (prefix, total), found in Counter(counted).items():
        if found < int(total):
            raise InputError(
                f"{folder}: has {found} of the {int(total)} shards named {quoted(prefix + '*')}. "
                "Finish or copy the rest."
            )
    parents = {parent for name in names for parent in Path(name).parents}
    finished = {parent for parent in parents if (folder / parent / _SUCCESS).exists()}
    unmarked = [name for name in names if finished.isdisjoint(Path(name).parents)]
    empty = sorted(set(empty).intersection(unmarked))
    if problem := f"has no cases in {listed(empty, 3)}" if empty else _gap(names, unmarked):
        raise InputError(
            f"{folder}: {problem}. Finish or copy the rest or, if nothing is lost, add an empty "
            f"file named {_SUCCESS}."
        )


def _gap(names: Collection[str], unmarked: Collection[str]) -> str | None:
    unsure = {parent for name in unmarked for parent in Path(name).parents}
    series: defaultdict[str, dict[Path, set[int]]] = defaultdict(dict)
    for path in {path for name in names for path in (Path(name), *Path(name).parents)}:
        if match := _NUMBERED.match(path.name):
            series[match[1]].setdefault(path.parent, set()).add(int(match[2]))
    for prefix, by_folder in sorted(series.items()):
        from_zero = prefix == "part-" and any(map(_HADOOP_PART.search, names))
        every = set().union(*by_folder.values())
        first = 0 if from_zero else min(1, *every)
        # Numbers either start again in each partition, or run on from one to the next.
        starts = sum(first in numbers for numbers in by_folder.values())
        repeats = sum(map(len, by_folder.values())) > len(every)
        own = [(parent, by_folder[parent]) for parent in sorted(unsure.intersection(by_folder))]
        start_again = len(by_folder) == 1 or (repeats and 2 * starts >= len(by_folder))
        checked = (own if start_again else []) + ([(Path(), every)] if own else [])
        for parent, numbers in checked:
            expected = range(first, max(numbers) + 1)
            # Dates, seeds and offsets are numbers too, but leave most of their range unused.
            is_series = _SHARD_WORD.search(prefix) or 2 * len(numbers) > len(expected)
            if is_series and len(numbers) < len(expected):
                lost = next(number for number in expected if number not in numbers)
                return (
                    f"lacks number {lost} of the shards named {quoted(str(parent / f'{prefix}*'))}"
                )
    return None
