"""What the cells say of each method."""

import io

import polars as pl

from clustergate.model.formatting import counted

MOST_ERROR = 0.035
_FULL_SUITES = 4_000
# So that a useless interval cannot pass: where the t interval is right, ours is nearly as narrow.
_WIDEST_WHERE_EASY = 1.1
_EASY = pl.col("population").str.contains(r"^rate 0\.5[^;]*; equal$") & (pl.col("clusters") == 400)
_ERROR = pl.max_horizontal("lower_misses", "upper_misses") / pl.col("suites")


def summarize_methods(cells: pl.DataFrame) -> pl.DataFrame:
    """Each method's worst cell and median width. A control is `as_expected` when it fails."""
    error, control = pl.col("error"), (pl.col("role") == "control").first()
    passes = (error.max() <= MOST_ERROR) & ~(
        _EASY & (pl.col("relative_width") > _WIDEST_WHERE_EASY)
    ).any()
    # A missing width is infinite, unless it is only the reference that is zero.
    width = pl.when(pl.col("median_width").is_null()).then(float("inf")).otherwise("relative_width")
    return (
        cells.filter(pl.col("role") != "beyond")
        .with_columns(error=_ERROR)
        .group_by("method", maintain_order=True)
        .agg(
            cells=pl.len(),
            worst_error=error.max(),
            worst_population=pl.col("population").get(error.arg_max()),
            worst_clusters=pl.col("clusters").get(error.arg_max()),
            **{
                f"width_at_{count}": width.filter(pl.col("clusters") == count)
                .median()
                .replace(float("inf"), None)
                for count in (20, 100, 400)
            },
            passes=passes,
            as_expected=passes != control,
        )
    )


def plot_errors(cells: pl.DataFrame) -> bytes:
    """An SVG of every cell's worse side, by method."""
    import numpy as np
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    cells = cells.with_columns(error=100 * _ERROR)
    methods = cells["method"].unique(maintain_order=True).to_list()
    rows = cells["method"].replace_strict({m: i for i, m in enumerate(methods)}).to_numpy()
    heights = rows + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    figure = Figure(figsize=(8, 1.4 + 0.36 * len(methods)), layout="constrained")
    axes = figure.subplots()
    for role, label, marker, colour in (
        ("assumed", "within the assumptions", ".", "#1f6fb2"),
        ("beyond", "beyond them, nothing declared", "+", "#b8860b"),
        ("control", "control", "x", "#b22222"),
    ):
        shown = (cells["role"] == role).to_numpy()
        errors = cells["error"].to_numpy()[shown]
        axes.plot(errors, heights[shown], marker, color=colour, markersize=4, label=label)
    axes.axvline(100 * MOST_ERROR, color="black", linewidth=1, label=f"limit, {MOST_ERROR:.1%}")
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
    lines = [f"{counted(len(cells), 'cell')} of {cells['suites'][0]:,} suites", ""]
    for row in methods.iter_rows(named=True):
        verdict = "passes" if row["passes"] else "fails"
        if row["passes"] != row["as_expected"]:
            verdict += ", though a control should fail" if row["passes"] else ", as a control must"
        lines += [
            f"{row['method']} {verdict}: at worst {row['worst_error']:.2%} in "
            f"{counted(row['cells'], 'cell')}",
            f"  {row['worst_population']}; {row['worst_clusters']} clusters",
        ]
    beyond = cells.filter(role="beyond")
    if len(beyond):
        worst = beyond.select(_ERROR.max()).item()
        lines += ["", f"Beyond the assumptions: at worst {worst:.2%} in {len(beyond)} cells"]
    if cells["suites"][0] < _FULL_SUITES:
        lines += ["", f"With fewer than {_FULL_SUITES:,} suites a cell can fail by chance."]
    return "\n".join(lines)
