"""Detect the book's GitHub repository, from which Colab opens the notebooks."""

import os
import re
import shutil
import subprocess
from pathlib import Path

NOTEBOOK_BRANCH = "notebooks"  # the workflow pushes the site's notebooks to it
GITHUB_URL = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^/]*@)?(?:www\.|ssh\.)?github\.com(?::\d+)?/"
    r"|(?:[\w.-]+@)?github\.com:/?)"
    r"([\w-]+/[\w.-]+?)(?:\.git)?/?",
    re.ASCII | re.IGNORECASE,
)


def detect_url(configured_url: str, checkout: Path) -> str:
    """Return the repository's HTTPS URL, or "" if it is not on GitHub.

    The order of precedence is `configured_url`, GitHub Actions, then the remote `origin`.
    Only the owner and the name are retained, so credentials are dropped.
    """
    url = configured_url or _get_actions_url() or _get_origin_url(checkout)
    match = GITHUB_URL.fullmatch(url)
    if configured_url and not match:
        raise ValueError(
            "repository.url in _config.yml must be empty or match "
            "https://github.com/OWNER/NAME (value omitted: it may contain credentials)"
        )
    return f"https://github.com/{match[1]}" if match else ""


def get_requirement(url: str) -> str:
    """Return the pip requirement for `url`, pinned to the commit on GitHub Actions."""
    commit = os.environ.get("GITHUB_SHA") if url == _get_actions_url() else None
    return url and f"git+{url}" + (f"@{commit}" if commit else "")


def get_colab_url(url: str, notebook_name: str) -> str:
    """Return the URL that opens a notebook of the repository at `url` in Colab."""
    path = f"{url.removeprefix('https://github.com/')}/blob/{NOTEBOOK_BRANCH}"
    return f"https://colab.research.google.com/github/{path}/{notebook_name}"


def _get_actions_url() -> str:
    name = os.environ.get("GITHUB_REPOSITORY")
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    return f"{server}/{name}" if name else ""


def _get_origin_url(checkout: Path) -> str:
    if not shutil.which("git"):
        return ""
    # --git-dir prevents git from discovering a repository in a parent directory.
    command = ["git", f"--git-dir={checkout / '.git'}", "remote", "get-url", "origin"]
    return subprocess.run(command, capture_output=True, encoding="utf-8").stdout.strip()
