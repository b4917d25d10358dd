"""Figures as people read them. Bounds round outwards, so print never claims more than is known."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

# A share prints as a percentage, and its differences as points. An index runs from 0 to 1 too.
Unit = Literal["share", "index", "number"]
_SIGNIFICANT_DIGITS = 4
_WIDE = Context(prec=400)


def format_value(value: float | None, unit: str, difference: bool = False) -> str:
    """`83.3%`, `+16.7 points` or `6.191`."""
    if value is None:
        return "n/a"
    text = _number(value, unit, difference, ROUND_HALF_EVEN)
    return f"{text} points" if difference and unit == "share" else text


def format_amount(value: float, unit: str) -> str:
    """The size of a change, without its sign: `4.2 points` or `85.30`."""
    return format_value(abs(value), unit, difference=True).removeprefix("+")


def format_threshold(value: float, unit: str, difference: bool = False) -> str:
    """Like `format_value`, but with every digit that the policy gave and no plus sign."""
    if unit != "share":
        return f"{value:.12g}"
    number = f"{value * 100:.12g}"
    return (number if "." in number or "e" in number else f"{number}.0") + (
        " points" if difference else "%"
    )


def format_interval(
    lower: float | None, upper: float | None, unit: str, difference: bool = False
) -> str:
    """`[65.2%, 94.6%]`, `[+1.3, +34.8]` or `[12.5, no upper bound]`."""
    low = "no lower bound" if lower is None else _number(lower, unit, difference, ROUND_FLOOR)
    high = "no upper bound" if upper is None else _number(upper, unit, difference, ROUND_CEILING)
    return f"[{low}, {high}]"


def counted(count: int, noun: str) -> str:
    """`1 cluster` or `1,200 clusters`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _number(value: float, unit: str, signed: bool, rounding: str) -> str:
    # Twelve digits drop float noise, which would round an exact 0.7 outwards to 69.9%.
    exact = Decimal(f"{value:.12g}")
    if unit == "share":
        exact, places = exact.scaleb(2), 1
    else:
        places = max(0, _SIGNIFICANT_DIGITS - 1 - exact.adjusted()) if exact else 0
    rounded = exact.quantize(Decimal(1).scaleb(-places), rounding, _WIDE)
    style = "f" if not rounded or -7 < rounded.adjusted() < 15 else ".3e"
    text = format(rounded or abs(rounded), f"+{style}" if signed else style)
    return f"{text}%" if unit == "share" and not signed else text
