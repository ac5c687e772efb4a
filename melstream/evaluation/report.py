"""What a study gives, and how it is written: a CSV file for each table, a PNG for each plot, and one Markdown page."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Cell = str | int | float | None

_LINE_STYLES = ("o-", "s--", "^:", "D-.", "v-")


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    """The stem of its file."""
    title: str
    note: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def to_markdown(self) -> str:
        cells = [list(self.columns), *([_format(cell) for cell in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
        return "\n".join((f"## {self.title}", "", *lines, "", self.note, ""))

    def save(self, folder: Path) -> None:
        with (folder / f"{self.name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([self.columns, *([_format(cell) for cell in row] for row in self.rows)])


@dataclass(frozen=True, slots=True)
class Plot:
    name: str
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    """The x and y values under each label."""
    log_x: bool = False

    def to_markdown(self) -> str:
        return f"![{self.title}]({self.name}.png)\n"

    def save(self, folder: Path) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for number, (label, (x, y)) in enumerate(self.series.items()):
            style = _LINE_STYLES[number % len(_LINE_STYLES)]
            axes.plot(x, y, style if len(x) > 1 else style[0], label=label, markersize=4 if len(x) > 1 else 9)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 4, 10]))
        if self.log_x:
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set(title=self.title, xlabel=self.x_label, ylabel=self.y_label)
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(folder / f"{self.name}.png", dpi=110)


Finding = Table | Plot


def _format(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if abs(cell) < 10 else f"{cell:.1f}"
    return "" if cell is None else str(cell)
