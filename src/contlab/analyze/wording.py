"""Figures as a person reads them, the same on every surface."""

import re
from collections.abc import Sequence
from typing import Literal

Metric = Literal["accuracy", "mean_score"]
Unit = Literal["accuracy", "mean_score", "seconds", "tokens", "dollars"]
"""How a figure is written: as a percentage, as a plain number, or as an amount."""


def percent(rate: float) -> str:
    """Never rounds up to everything, nor down to nothing."""
    if 0 < rate < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= rate < 1 else f"{rate:.1%}"


def level(value: float, metric: Unit | None = "accuracy") -> str:
    match metric:
        case "mean_score":
            return f"{value:.3f}"
        case "seconds":
            return f"{value:.2f} s" if 1 <= value < 10 else seconds(value)
        case "tokens":
            return f"{value:,.1f}"
        case "dollars":
            return f"${value:.6f}" if 0 < value < 0.01 else dollars(value)
    return percent(value)


def levels(values: Sequence[float] | None, metric: Metric | None = "accuracy") -> str:
    return ":".join(level(value, metric) for value in values or ())


def span(interval: Sequence[float], metric: Unit | None = "accuracy") -> str:
    low, high = interval
    if metric not in ("accuracy", None):
        return f"{level(low, metric)}{' to ' if low < 0 else '–'}{level(high, metric)}"
    return f"{low * 100:.1f}–{high * 100:.1f}%"


def signed(difference: float, metric: Unit | None = "accuracy") -> str:
    """In points for a rate."""
    difference += 0.0  # Turns -0.0 into 0.0.
    if metric in ("accuracy", None):
        return f"{difference * 100:+.1f}"
    if metric == "seconds" and 0 < abs(difference) < 0.001:
        return f"{difference * 1000:+.2f} ms"
    return f"{'-' if difference < 0 else '+'}{level(abs(difference), metric)}"


def signed_span(interval: Sequence[float], metric: Unit | None = "accuracy") -> str:
    return " to ".join(signed(end, metric) for end in interval)


def gap(difference: float, metric: Unit | None = "accuracy") -> str:
    size = abs(difference)
    if metric in ("seconds", "tokens", "dollars"):
        return level(size, metric)
    if metric == "mean_score":
        return f"{size:.3f}" if size >= 0.0005 or not size else f"{size:.1g}"
    return f"{size * 100:.1f} points" if size >= 0.0005 or not size else f"{size * 100:.1g} points"


def margin(share: float, slack: float) -> str:
    return f"{share * 100:g}%" + f" plus {seconds(slack)}" * bool(slack)


def some(texts: Sequence[str], limit: int) -> str:
    rest = [f"and {len(texts) - limit:,} more"] * (len(texts) > limit)
    return ", ".join([*texts[:limit], *rest])


def p_value(p: float) -> str:
    if p < 0.0001:
        return "<0.0001"
    # Near the threshold, rounding must not make a test seem to say the opposite.
    return f"{p:.4f}" if 0.045 <= p <= 0.055 else f"{p:.2g}"


def p_is(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {p_value(p)}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def seconds(duration: float | None) -> str:
    if duration is None:
        return "-"
    if 0 < duration < 0.0005:
        return "<1 ms"
    return f"{duration * 1000:.0f} ms" if duration < 1 else f"{duration:.1f} s"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def one_line(text: str, limit: int) -> str:
    text = " ".join(text[: limit * 4].split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def without_middle(name: str, limit: int) -> str:
    """On one line, with both ends, since names often start alike."""
    name = " ".join(name.split())
    return name if len(name) <= limit else f"{name[: limit // 2]}…{name[1 - limit // 2 :]}"


def excerpt(text: str, limit: int) -> str:
    """The start and the end, where a question and an answer usually are."""
    if len(text) > limit:
        text = f"{text[: limit // 2]} … {text[-limit // 2 :]}"
    return re.sub(r"\n\s*\n", "\n", text.strip())


def natural_order(text: str) -> str:
    """A sort key that gives 6, 18, 50, and not 18, 50, 6."""
    return re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(20), text)
