"""Tunes the built-in kernels at the benchmark's sizes, for the GPU at hand. Needs PyTorch.

Each case is launched once to leave a sample, and `valkern tune` does the rest. The winners go into
the folder's table for this model of GPU, whose other rows stay.
"""

import os
import re
import subprocess
import sys
from ctypes import c_int
from pathlib import Path

import start

start.need_gpu("tune-kernels")

# A sample holds whole allocations, so none may be larger than its array.
os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"

import cases
import report
import torch
from gpu import Kernel

# Small samples are quick to copy. But above these sizes blocks run for long, and a small batch
# would favour the candidate whose last blocks happen to fill the GPU.
SMALL_UP_TO = {"gemm": 32, "lu_solve": 10, "tensor3": 10, "cholesky": 32}
LARGE_MIB = {"tensor3": 512, "lu_solve": 256}
# All other candidates give the bits of their defaults.
TOLERANCE = {"tensor3": 1e-5}


def sample(kernel: str, folder: Path) -> None:
    for name, dtype in cases.TYPES.items():
        build = Kernel(kernel, "generic", f"-DT={name}", sample=folder)
        for series in cases.SERIES:
            for sizes in series.sizes if series.kernel == kernel and series.tuned else []:
                large = sizes[0] > SMALL_UP_TO.get(kernel, -1)
                if (kernel, name, large) == ("gemm", "double", True):
                    continue  # the matrix instruction leaves next to nothing to choose
                cases.OPERAND_BYTES = (LARGE_MIB.get(kernel, 128) if large else 64) << 20
                problem = series.make(sizes, dtype, 0)
                problem.reset()  # outputs of zeros take no room in a sample
                build.bind([*map(c_int, sizes), *problem.args])()
                torch.cuda.synchronize()
        build.close()


def main() -> int:
    with start.options(__doc__, report.KERNELS) as options:
        folders = [options.keep / "samples" / kernel for kernel in options.kernels]
        for kernel, folder in zip(options.kernels, folders):
            sample(kernel, folder)
        command = [sys.executable, "-m", "valkern", "tune"]
        if options.compile_only:
            return subprocess.call([*command, *map(str, folders), "--compile-only"])
        model = re.sub(r"\W+", "-", torch.cuda.get_device_name().removeprefix("NVIDIA ")).lower()
        table = options.out / f"{model}.csv"
        status = 0
        for folder in folders:
            flags = ["--export", str(table), "--tolerance", str(TOLERANCE.get(folder.name, 0))]
            status |= subprocess.call([*command, str(folder), *flags])
        return status


if __name__ == "__main__":
    sys.exit(main())
