"""Rows of the benchmark's table, and how their figures are taken."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from statistics import median

OURS = "MoFA"


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def in_turns(measures: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Returns each side's median. The sides take turns, after one round to warm up."""
    samples: dict[str, list[float]] = {name: [] for name in measures}
    for _ in range(rounds + 1):
        for name, measure in measures.items():
            samples[name].append(measure())
    return {name: median(values[1:]) for name, values in samples.items()}


def figure(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{digits} {unit}"


def verdict(target: str, met: bool) -> str:
    return target if met else f"{target}, **missed**"


@dataclass
class Race:
    """MoFA beside its peers. Less is better, and the target is a factor over the best peer."""

    job: str
    figures: dict[str, float]
    target: float | None = None
    unit: str = "ms"

    def cells(self) -> list[str]:
        ours = self.figures[OURS]
        peers = sorted((value, name) for name, value in self.figures.items() if name != OURS)
        if not peers:
            return [self.job, figure(ours, self.unit), "", "", ""]
        ratio = peers[0][0] / ours
        others = "; ".join(f"{name} {figure(value, self.unit)}" for value, name in peers)
        target = verdict(f"{self.target:.3g}×", ratio >= self.target) if self.target else ""
        return [
            self.job,
            figure(ours, self.unit),
            others,
            f"{ratio:.1f}× better" if ratio >= 1 else f"{ratio:.2f}×",
            target,
        ]

    def progress(self) -> str:
        return " | ".join(self.cells())


@dataclass
class Growth(Race):
    """MoFA on a large input beside itself on a small one. The target is the most that it may grow."""

    def cells(self) -> list[str]:
        (small_name, small), (_, large) = self.figures.items()
        target = verdict(f"at most {self.target:g}×", large <= small * self.target) if self.target else ""
        beside = f"MoFA, {small_name}: {figure(small, self.unit)}"
        return [self.job, figure(large, self.unit), beside, f"{large / small:.1f}× as much", target]


def table(rows: Iterable[Race]) -> str:
    lines = [["Job", OURS, "Beside", "Ratio", "Target"], ["---"] * 5, *(row.cells() for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
