"""The error along the tensors of a dump, laid out for a plot."""

import math
from typing import NamedTuple

from opsim_reports.model import Trend

_LOWEST_POWER, _HIGHEST_POWER = -16, 2


class Bar(NamedTuple):
    name: str
    error: float
    is_failing: bool
    height: float  # from 0 to 1, on a logarithmic scale


class Plot:
    """With more tensors than bars, each bar shows the worst of its neighbours, or the one that jumps."""

    def __init__(self, trend: Trend, most_bars: int) -> None:
        powers = [math.log10(error) for _, error, _ in trend.points if error] or [0.0]
        self._high = min(max(math.ceil(max(powers)), _LOWEST_POWER + 1), _HIGHEST_POWER)
        self._low = max(min(math.ceil(min(powers)) - 1, self._high - 1), _LOWEST_POWER)
        self.ticks = [10.0**power for power in range(self._low, self._high + 1)]
        step = math.ceil(len(trend.points) / most_bars)
        groups = (trend.points[start : start + step] for start in range(0, len(trend.points), step))
        shown = (max(group, key=lambda point: (point[0] == trend.jump, point[1])) for group in groups)
        self.bars = [Bar(name, error, is_failing, self.height(error)) for name, error, is_failing in shown]

    def height(self, error: float) -> float:
        if not error:
            return 0.0
        return min(max((math.log10(error) - self._low) / (self._high - self._low), 0.0), 1.0)
