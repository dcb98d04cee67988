"""`python -m benchmarks.run [suite ...]`: run benchmarks, and print Markdown tables.

The suites are the keys of SUITES. By default, all run.
"""

import sys
from collections.abc import Iterable

from benchmarks import baseline_comparison, functions, grading, latency, pyodide

SUITES = {
    "baselines": baseline_comparison.compare_baselines,
    "one_percent": baseline_comparison.measure_time_to_one_percent,
    "pytensor": baseline_comparison.compare_pytensor_versions,
    "notebooks": latency.measure_notebooks,
    "scripts": latency.measure_scripts,
    "build": latency.measure_build,
    "site": latency.measure_site_sliders,
    "pyodide": pyodide.measure_browser_python,
    "grading": grading.benchmark_grading,
    "recipes": functions.measure_default_recipes,
    # Last, because a child process inherits its parent's peak memory.
    "functions": functions.measure_scaling,
}


def print_table(rows: Iterable[list[str]]) -> None:
    """Print a Markdown table whose header is the first row."""
    for i, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if i == 0:
            print("|---" * len(row) + "|")


if __name__ == "__main__":
    if unknown_suites := set(sys.argv[1:]) - SUITES.keys():
        sys.exit(f"suite must be one of {', '.join(SUITES)}, got {unknown_suites}")
    for suite in sys.argv[1:] or SUITES:
        print(f"\n## {suite}\n")
        print_table(SUITES[suite]())
