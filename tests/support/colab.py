"""A mock of Colab's own module, `google.colab`: its upload dialog and its callbacks."""

MOCK_SOURCE = """
import shutil, sys, types
files = types.SimpleNamespace(upload=lambda: [shutil.copy(f, ".") for f in {paths!r}])
output = types.SimpleNamespace(register_callback=lambda name, function: None)
sys.modules["google.colab"] = types.SimpleNamespace(files=files, output=output)
"""


def get_mock_cell(*uploads):
    """Return code that installs the mock, whose dialog uploads the files `uploads`."""
    return MOCK_SOURCE.format(paths=[str(path) for path in uploads])
