"""Turns measured times into tables and charts. Usage: report.py kernels.json FOLDER"""

import json
import statistics
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import chart

TYPES = ("float", "double")


@dataclass
class Point:
    kernel: str
    series: str
    type: str
    size: int
    batch: int  # 0 for one far larger than the L2 cache
    moved: int
    variant: float
    generic: float
    peer: float | None


@dataclass
class Target:
    kernel: str
    series: str  # how the names start
    low: int
    high: int
    against: str  # "peer", "copy", or "mean" for the geometric mean against the peer
    least: float
    types: Sequence[str] = TYPES


TARGETS = [
    Target("gemm", "square", 2, 32, "peer", 0.95),
    Target("gemm", "square", 2, 32, "mean", 3.5, ["double"]),
    Target("gemm", "square", 2, 32, "copy", 0.85),
    Target("gemm", "square", 33, 64, "peer", 0.8),
    Target("cholesky", "factor only", 2, 16, "peer", 4),
    Target("cholesky", "factor only", 17, 32, "peer", 2),
    Target("lu_solve", "one", 2, 16, "peer", 3),
    Target("lu_solve", "one", 17, 32, "peer", 1.5),
    Target("tensor3", "same", 2, 10, "copy", 0.8),
    Target("topk", "rows", 1, 32, "peer", 2),
    Target("map", "block", 0, 8, "copy", 0.9),
    Target("transpose", "819", 64, 64, "copy", 0.9),
]

# A kernel's first size, its peer, and the series that its chart shows.
KERNELS = {
    "gemm": ("n", "cuBLAS", ["square"]),
    "cholesky": ("n", "cuSOLVER", ["factor only"]),
    "lu_solve": ("n", "cuBLAS", ["one right-hand side"]),
    "tensor3": ("p", "", ["same p and q"]),
    "topk": ("k", "torch.topk", ["rows of 64", "rows of 4096"]),
    "map": ("radius", "", ["block 256"]),
    "transpose": ("tile", "PyTorch", ["8192 x 8192", "8191 x 8193"]),
}


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}x"


def percent(ratio: float) -> str:
    return f"{100 * ratio:.0f} %"


def span(values: Sequence[float], show: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys([show(min(values)), show(max(values))]))


def judge(target: Target, name: str, points: list[Point], copy: float) -> list[str]:
    against_copy = target.against == "copy"
    show = percent if against_copy else times
    values = [(p.moved / copy if against_copy else p.peer or 0) / p.variant for p in points]
    short = sorted({p.size for p, value in zip(points, values) if value < target.least})
    verdict = f"missed at {', '.join(map(str, short))}" if short else "met"
    size, peer, _ = KERNELS[target.kernel]
    goal = f"{percent(target.least)} of copy" if against_copy else f"{target.least}x {peer}"
    if target.against == "mean":
        values, goal = [statistics.geometric_mean(values)], f"{goal}, geometric mean"
        verdict = "met" if values[0] >= target.least else "missed"
    sizes = f"{size} = {span([target.low, target.high], str)}"
    slower = span([p.generic / p.variant for p in points], times)
    return [target.kernel, sizes, name, goal, span(values, show), verdict, slower]


def summary(points: list[Point], copy: float) -> str:
    rows = []
    for target in TARGETS:
        for name in target.types:
            if chosen := [
                p
                for p in points
                if (p.kernel, p.type, p.batch) == (target.kernel, name, 0)
                and p.series.startswith(target.series)
                and target.low <= p.size <= target.high
            ]:
                rows.append(judge(target, name, chosen, copy))
    head = ["Kernel", "Sizes", "Type", "Target", "Measured", "Result", "Generic / variant time"]
    return table(head, rows)


def by_size(points: list[Point], cells: Callable[[Point], list[str]], head: list[str]) -> str:
    """A row for each size, with both types side by side."""
    rows: dict[tuple[str, str, int], list[str]] = {}
    for p in sorted(points, key=lambda p: TYPES.index(p.type)):
        rows.setdefault((p.kernel, p.series, p.size), []).extend(cells(p))
    columns = [f"{name}: {cell}" if cell == head[0] else cell for name in TYPES for cell in head]
    return table(
        ["Kernel", "Case", *columns],
        ([k, f"{s}, {KERNELS[k][0]} = {n}", *row] for (k, s, n), row in rows.items()),
    )


def ratios(p: Point) -> list[str]:
    return [times(p.peer / p.variant) if p.peer else "", times(p.generic / p.variant)]


def draw(kernel: str, points: list[Point], card: str, copy: float) -> str:
    size, peer, shown = KERNELS[kernel]
    panels = []
    for series in shown:
        for name in TYPES:
            line = [p for p in points if (p.series, p.type) == (series, name)]
            columns = zip(*((p.variant, p.generic, p.peer) for p in line))
            speeds = [[p.moved / t / 1e9 for p, t in zip(line, ts)] for ts in columns if all(ts)]
            panels.append(chart.Panel(f"{name}, {series}", [p.size for p in line], speeds))
    names = ["variant", "generic build", *filter(None, [peer])]
    return chart.draw(f"{kernel}: GB/s of needed traffic. {card}", size, names, copy / 1e9, panels)


def write(figures: Path, folder: Path) -> None:
    run = json.loads(figures.read_text())
    points = [Point(**point) for point in run["points"]]
    copy = statistics.median(run["copies"])
    large = [p for p in points if not p.batch]
    spread = span(run["copies"], lambda speed: f"{speed / 1e9:.0f}")
    top = f"{run['card']}. Copy: {copy / 1e9:.0f} GB/s ({spread}).\n\n{summary(points, copy)}"
    against = ["peer / variant", "generic / variant"]
    small = by_size(
        [p for p in points if p.batch],
        lambda p: [f"{p.variant * 1e6:.1f}", *ratios(p)],
        ["µs", *against],
    )
    every = by_size(
        large, lambda p: [percent(p.moved / p.variant / copy), *ratios(p)], ["of copy", *against]
    )
    (folder / "kernels-figures.md").write_text(
        "# The built-in kernels: every figure\n\n"
        "`make bench-kernels` writes this page. [kernels.md](kernels.md) gives the method. "
        f"Ratios are of times.\n\n{top}\n## A batch of 1,000\n\n{small}\n"
        f"## Large batches\n\n{every}",
        encoding="utf-8",
    )
    for kernel in {p.kernel for p in large}:
        svg = draw(kernel, [p for p in large if p.kernel == kernel], run["card"], copy)
        (folder / f"kernels-{kernel}.svg").write_text(svg, encoding="utf-8")
    print(f"{top}\nEvery figure and the charts are in {folder}.")


if __name__ == "__main__":
    write(Path(sys.argv[1]), Path(sys.argv[2]))
