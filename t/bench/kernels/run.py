"""Times the built-in kernels, both builds, beside their peers and a device copy. Needs PyTorch."""

import argparse
import importlib.util
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import report
from report import Point

if not importlib.util.find_spec("torch"):
    print("kernels: skipped, since python3 has no PyTorch")
    sys.exit(0)

from ctypes import c_int

import torch
from cases import OPERAND_BYTES, SERIES, Problem, Series, Sizes, random
from gpu import Kernel, Work, seconds

TYPES = {"float": torch.float32, "double": torch.float64}


def copy_bandwidth() -> float:
    source = random(torch.float32, OPERAND_BYTES // 4)
    target = torch.empty_like(source)
    return 2 * OPERAND_BYTES / seconds(lambda: target.copy_(source), lambda: None)


def compare(problem: Problem, ours: Work, theirs: Work, result: torch.Tensor, what: str) -> None:
    """Refuses to time two calls with different jobs. A few random systems are ill-conditioned."""
    problem.reset()
    ours()
    first = problem.result.clone()
    problem.reset()
    theirs()
    if torch.isclose(first, result, rtol=1e-2, atol=1e-4).float().mean() < 0.99:
        raise RuntimeError(f"{what} gives other results than the variant")


def measure(series: Series, name: str, builds: list[Kernel], sizes: Sizes, batch: int) -> Point:
    problem = series.make(sizes, TYPES[name], batch)
    args = [*map(c_int, sizes), *problem.args]
    variant, generic = (build.bind(args) for build in builds)
    compare(problem, variant, generic, problem.result, f"{series.kernel}{sizes}: the generic build")
    if problem.peer:
        result = problem.peer_result() if problem.peer_result else problem.result
        compare(problem, variant, problem.peer, result, f"{series.kernel}{sizes}: the peer")

    def time(work: Work, runs: int) -> float:
        return seconds(work, problem.reset, runs=51 if batch else runs, idle=batch > 0)

    times = time(variant, 9), time(generic, 3), time(problem.peer, 3) if problem.peer else None
    return Point(series.kernel, series.name, name, sizes[0], batch, problem.moved, *times)


def measure_series(series: Series, name: str) -> list[Point]:
    builds = [Kernel(series.kernel, policy, f"-DT={name}") for policy in ("wait", "generic")]
    builds[0].preload(series.sizes)
    points = [measure(series, name, builds, sizes, 0) for sizes in series.sizes]
    points += [measure(series, name, builds, s, 1000) for s in series.sizes if s[0] in series.small]
    for build in builds:
        build.close()
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="default: all")
    parser.add_argument("--out", type=Path, default=Path("bench-kernels"), help="a folder")
    options = parser.parse_args()
    if unknown := set(options.kernels) - {series.kernel for series in SERIES}:
        parser.error(f"no such kernel: {', '.join(sorted(unknown))}")
    if not torch.cuda.is_available():
        print("kernels: skipped, since there is no GPU")
        return
    copies, points = [], []
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("VALKERN_CACHE", cache)
        for series in SERIES:
            if series.kernel in (options.kernels or [series.kernel]):
                print(f"{series.kernel}, {series.name}", file=sys.stderr)
                copies.append(copy_bandwidth())
                points += [point for name in TYPES for point in measure_series(series, name)]
    card = f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}, PyTorch {torch.__version__}"
    options.out.mkdir(parents=True, exist_ok=True)
    figures = options.out / "kernels.json"
    figures.write_text(
        json.dumps({"card": card, "copies": copies, "points": [*map(asdict, points)]})
    )
    report.write(figures, options.out)


if __name__ == "__main__":
    main()
