"""Time and peak memory of `data.read` in each format, at MNIST's size.

python -m benchmarks.readers [FORMAT ...]    Linux only.
"""

import gzip
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from PIL import Image
from scipy.io import savemat

from helpers import data
from helpers.data.readers.idx import parse_idx

FORMATS = ["idx", "idx.gz", "npz", "pkl", "mat", "csv", "csv.zip", "png.zip"]
MEASUREMENT_SCRIPT = """
import re, sys, time, numpy as np, scipy.io
from helpers import data
path, start = sys.argv[1], time.process_time()
images = {}
seconds = time.process_time() - start
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
READ_EXPRESSION = "data.read(path).images"
LOADTXT_EXPRESSION = (
    "np.loadtxt(path, np.uint8, delimiter=',')[:, 1:] / np.float32(255)"
)


def write_mnist(file_format: str, directory: Path) -> Path:
    """Save MNIST's 60,000 training images and their labels, and return the path."""
    x = parse_idx(data.mnist_bytes("train-images-idx3-ubyte"))
    y = parse_idx(data.mnist_bytes("train-labels-idx1-ubyte"))
    path = directory / f"digits.{file_format}"
    if file_format.startswith("idx"):
        for name in "train-labels-idx1-ubyte", "train-images-idx3-ubyte":
            path, raw = directory / name, data.mnist_bytes(name)
            path.write_bytes(gzip.compress(raw, 1) if file_format == "idx.gz" else raw)
    elif file_format == "npz":
        np.savez(path, x_train=x, y_train=y)
    elif file_format == "pkl":
        path.write_bytes(pickle.dumps((x.reshape(-1, 784) / np.float32(256), y), 5))
    elif file_format == "mat":
        savemat(path, {"X": x, "y": y})
    elif file_format == "png.zip":
        with ZipFile(path, "w") as archive:
            for i, (image, label) in enumerate(zip(x, y, strict=True)):
                with archive.open(f"{label}/{i}.png", "w") as file:
                    Image.fromarray(image).save(file, "PNG")
    else:
        rows = np.column_stack([y, x.reshape(-1, 784)])
        cells = np.array([str(value) for value in range(256)], object)
        text = "".join(",".join(cells[row]) + "\n" for row in rows)
        if file_format == "csv":
            path.write_text(text, "ascii")
        else:
            with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr("train.csv", text)
    return path


def main() -> None:
    print("| format | file | time | peak memory |")
    print("|---|---|---|---|")
    for file_format in sys.argv[1:] or FORMATS:
        expressions = {file_format: READ_EXPRESSION}
        if file_format == "csv":
            expressions["csv by `np.loadtxt`"] = LOADTXT_EXPRESSION
        with TemporaryDirectory() as directory:
            path = write_mnist(file_format, Path(directory))
            for name, expression in expressions.items():
                script = MEASUREMENT_SCRIPT.format(expression)
                command = [sys.executable, "-c", script, str(path)]
                runs = (subprocess.check_output(command).split() for _ in range(3))
                seconds, peak_kb = min((float(time), int(kB)) for time, kB in runs)
                file_mb, peak_mb = path.stat().st_size / 1e6, peak_kb * 1024 / 1e6
                print(
                    f"| {name} | {file_mb:.0f} MB | {seconds:.2f} s | {peak_mb:.0f} MB |"
                )


if __name__ == "__main__":
    main()
