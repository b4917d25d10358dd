"""What the cells say of each method."""

import io

import polars as pl

from clustergate.model.formatting import counted
from clustergate.model.intervals import DEFAULT_CONFIDENCE

_NOMINAL, _MOST_ERROR = 0.025, 0.035
_FULL_SUITES = 4_000
# So that a useless interval cannot pass: where the t interval is right, ours is nearly as narrow.
_WIDEST_WHERE_EASY = 1.1
_EASY = pl.col("population").str.contains(r"^rate 0\.5[^;]*; equal$") & (pl.col("clusters") == 400)
_ERROR = pl.max_horizontal("lower_misses", "upper_misses") / pl.col("suites")
_ALPHA = (1 - pl.col("confidence")) / 2
_AT_95 = pl.col("confidence") == DEFAULT_CONFIDENCE
# Every confidence level gets the same allowance for chance, counted in standard deviations.
_LIMIT = (
    _ALPHA + (_MOST_ERROR - _NOMINAL) * (_ALPHA * (1 - _ALPHA) / (_NOMINAL * (1 - _NOMINAL))).sqrt()
)


def summarize_methods(cells: pl.DataFrame) -> pl.DataFrame:
    """Each method's worst cell and its medians, at 95%. A control is `as_expected` if it fails."""
    needless = _EASY & (pl.col("relative_width") > _WIDEST_WHERE_EASY)
    passes = (_ERROR <= _LIMIT).all() & ~needless.any()
    # Where only other levels were run, the worst of those is shown.
    worst = (_ERROR + _AT_95).arg_max()
    # A missing width is infinite, unless it is only the reference that is zero.
    width = pl.when(pl.col("median_width").is_null()).then(float("inf")).otherwise("relative_width")
    medians = {
        f"{name}_at_{count}": figure.filter(_AT_95 & (pl.col("clusters") == count))
        .median()
        .replace(float("inf"), None)
        for name, figure in (("width", width), ("decided", pl.col("decided")))
        for count in (20, 100, 400)
    }
    return (
        cells.filter(pl.col("role") != "power")
        .group_by("method", maintain_order=True)
        .agg(
            cells=pl.len(),
            worst_error=_ERROR.get(worst),
            worst_population=pl.col("population").get(worst),
            worst_clusters=pl.col("clusters").get(worst),
            **medians,
            passes=passes,
            as_expected=passes != (pl.col("role") == "control").first(),
        )
    )


def plot_errors(cells: pl.DataFrame) -> bytes:
    """An SVG of every cell's worse side, by method, at 95% confidence."""
    import numpy as np
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    cells = cells.filter(_AT_95, pl.col("role") != "power")
    methods = cells["method"].unique(maintain_order=True).to_list()
    rows = cells["method"].replace_strict({m: i for i, m in enumerate(methods)}).to_numpy()
    heights = rows + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    figure = Figure(figsize=(8, 1.4 + 0.36 * len(methods)), layout="constrained")
    axes = figure.subplots()
    errors, control = cells.select(100 * _ERROR).to_series(), cells["role"] == "control"

    def plot(shown: pl.Series, across: pl.Series, label: str, marker: str, colour: str) -> None:
        kept = shown.fill_null(False).to_numpy()
        points = across.to_numpy()[kept], heights[kept]
        axes.plot(*points, marker, color=colour, markersize=4, label=label)

    outside = cells["outside_share"]
    beyond = ~control & (outside > _MOST_ERROR)
    plot(beyond, 100 * outside, "whole population, where over the limit", "+", "#b8860b")
    plot(~control, errors, "what the decision claims", ".", "#1f6fb2")
    plot(control, errors, "control", "x", "#b22222")
    axes.axvline(100 * _MOST_ERROR, color="black", linewidth=1, label=f"limit, {_MOST_ERROR:.1%}")
    axes.set_xscale("symlog", linthresh=4, linscale=2)
    ticks = (0, 1, 2, 2.5, 3.5, 10, 20, 50)
    axes.set_xticks(ticks, [f"{tick}%" for tick in ticks])
    axes.set_yticks(range(len(methods)), methods)
    axes.set(xlim=(-0.1, 100), xlabel="Suites in which a 95% bound missed the truth (worse side)")
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize="small")
    image = io.BytesIO()
    with rc_context({"svg.hashsalt": "grid", "svg.fonttype": "none"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()


def describe(cells: pl.DataFrame, methods: pl.DataFrame) -> str:
    suites = cells.select(pl.max("suites")).item()
    lines = [f"{counted(len(cells), 'cell')} of {suites:,} suites", ""]
    for row in methods.iter_rows(named=True):
        verdict = "passes" if row["passes"] else "fails"
        if row["passes"] != row["as_expected"]:
            verdict += ", though a control should fail" if row["passes"] else ", as a control must"
        lines += [
            f"{row['method']} {verdict}: at worst {row['worst_error']:.2%} in "
            f"{counted(row['cells'], 'cell')}",
            f"  {row['worst_population']}; {row['worst_clusters']} clusters",
        ]
    if outside := cells.filter(_AT_95, role="method").select(pl.max("outside_share")).item():
        lines += [
            "",
            f"Against the whole population, beyond what is claimed: at worst {outside:.1%}",
        ]
    if suites < _FULL_SUITES:
        lines += ["", f"With fewer than {_FULL_SUITES:,} suites a cell can fail by chance."]
    return "\n".join(lines)
