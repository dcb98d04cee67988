"""Install the site's pinned npm packages and NumPy wheel, and run Node.js programs.

`python -m tools.sphinx.node` lints the JavaScript. With `lock`, it updates the lock file.
"""

import json
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from tools import ROOT

WEB = ROOT / "web"
LOCK_FILES = ["package.json", "package-lock.json", "numpy.txt"]
NPM_CI_OPTIONS = "--engine-strict --include=dev --ignore-scripts --no-audit --no-fund"
PIP_DOWNLOAD_OPTIONS = "--quiet --no-deps --require-hashes -r numpy.txt"
PYODIDE_PLATFORM = ["--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14"]
ESBUILD_SCRIPT = "require('esbuild').buildSync(JSON.parse(process.argv[1]))"


def install_dependencies() -> Path:
    """Return a directory with node_modules and NumPy's wheel, cached in `sys.prefix`."""
    digest = sha256(b"".join((WEB / name).read_bytes() for name in LOCK_FILES))
    directory = Path(sys.prefix, "reading-digits-web", digest.hexdigest()[:12])
    if not (directory / "complete").exists():
        shutil.rmtree(directory.parent, ignore_errors=True)
        directory.mkdir(parents=True)
        for name in LOCK_FILES:
            shutil.copy(WEB / name, directory)
        _run_program("npm", "ci", *NPM_CI_OPTIONS.split(), cwd=directory)
        command = [sys.executable, "-m", "pip", "download", *PYODIDE_PLATFORM]
        subprocess.run(
            command + PIP_DOWNLOAD_OPTIONS.split(), cwd=directory, check=True
        )
        (directory / "complete").touch()
    return directory


def bundle_scripts(
    entry_points: list[str], output_directory: Path, manifest: object = None
) -> None:
    """Bundle `entry_points` in web/src, with the constant BOOK defined as `manifest`."""
    directory = install_dependencies()
    options = {
        "entryPoints": [str(WEB / "src" / name) for name in entry_points],
        "nodePaths": [str(directory / "node_modules")],
        "define": {"BOOK": json.dumps(manifest)},
        "outdir": str(output_directory),
        "bundle": True,
        "minify": True,
    }
    arguments = ["--input-type=commonjs", "-e", ESBUILD_SCRIPT, json.dumps(options)]
    _run_program("node", *arguments, cwd=directory)


def lint_scripts() -> None:
    directory = install_dependencies()
    config = shutil.copy(WEB / "eslint.config.js", directory)  # to resolve its imports
    eslint = directory / "node_modules/eslint/bin/eslint.js"
    targets = ["web", "src", "book", "tools"]
    _run_program("node", eslint, "--config", config, *targets, cwd=ROOT)


def _run_program(program: str, *arguments: object, cwd: Path) -> None:
    if not (path := shutil.which(program)):
        raise RuntimeError(f"{program} not found on PATH; install Node.js 26")
    if code := subprocess.run([path, *map(str, arguments)], cwd=cwd).returncode:
        raise RuntimeError(f"{program} exited with code {code}; see its output above")


if __name__ == "__main__":
    if sys.argv[1:] == ["lock"]:
        _run_program("npm", "update", "--package-lock-only", cwd=WEB)
    else:
        lint_scripts()
