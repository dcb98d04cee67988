# @title Set-up for Colab. Anywhere else, this cell does nothing.
def set_up_colab(source: str) -> None:
    """Install the book's `helpers` package, which includes MNIST.

    Use an uploaded wheel if there is one, or else the pip requirement `source`.
    No other package is installed or upgraded, so no restart is needed.
    """
    import importlib.util
    import re
    import subprocess
    import sys
    from pathlib import Path
    from tempfile import mkdtemp

    if "google.colab" not in sys.modules or importlib.util.find_spec("helpers"):
        return
    pattern = "reading_digits-*-any*.whl"
    if not source and not any(Path().glob(pattern)):
        print(f"Choose the book's code and data: the file {pattern}.")
        print("The site links it under the title of each chapter, at “How to run it”.")
        sys.modules["google.colab"].files.upload()
        if not any(Path().glob(pattern)):
            raise RuntimeError(f"no uploaded file matches {pattern}; rerun this cell")
    if wheels := sorted(Path().glob(pattern), key=lambda path: path.stat().st_mtime):
        # pip rejects the file name of a repeated download, such as "…-any (1).whl".
        source = str(Path(mkdtemp(), re.sub(r"-any.*", "-any.whl", wheels[-1].name)))
        Path(source).write_bytes(wheels[-1].read_bytes())
    command = [sys.executable, "-m", "pip", "install", "--no-deps", source]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    if result.returncode:
        raise RuntimeError(f"pip install {source} failed:\n{result.stderr}")
    importlib.invalidate_caches()
    print("The book's code and data are installed.")


set_up_colab(source="")
