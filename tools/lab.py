"""`python -m tools.lab [options]`: open the notebooks in work/ in JupyterLab."""

import sys

from jupyterlab import labapp

from tools.notebooks.generation import list_pages, update_workspace
from tools.notebooks.workspace import WORK_DIRECTORY


def main() -> None:
    update_workspace()
    sys.stdout.flush()
    default_options = [
        "--allow-root",  # containers usually run as root
        "--ServerApp.log_level=WARN",  # so that the update's messages stay visible
        f"--ServerApp.root_dir={WORK_DIRECTORY}",
    ]
    first_notebook = WORK_DIRECTORY / f"{list_pages()[0].stem}.ipynb"
    labapp.main([*default_options, *sys.argv[1:], str(first_notebook)])


if __name__ == "__main__":
    main()
