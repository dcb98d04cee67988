"""Write the notebooks without solutions and quiz answers. Edited files are preserved."""

import argparse
from pathlib import Path

import yaml

from tools import ROOT
from tools.notebooks import generation, handouts, repository, workspace


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.handouts", description=__doc__)
    parser.add_argument(
        "directory",
        nargs="?",
        type=Path,
        default=workspace.WORK_DIRECTORY / "handouts",
        help="output directory (default: work/handouts)",
    )
    directory = parser.parse_args().directory
    config = yaml.safe_load((ROOT / "_config.yml").read_bytes())
    try:
        url = repository.detect_url(config["repository"]["url"], ROOT)
        requirement = repository.get_requirement(url)
        handouts.write_handouts(directory, generation.list_pages(), requirement)
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
