"""Detection of the book's GitHub repository, and the branch that Colab reads."""

import subprocess

import pytest
import yaml

from tests.support.commands import (
    GITHUB_URL,
    GITHUB_VARIABLES,
    init_repository,
    run_git,
)
from tools import ROOT
from tools.notebooks.repository import NOTEBOOK_BRANCH, detect_url, get_requirement


@pytest.fixture(autouse=True)
def local_environment(monkeypatch):
    for name in GITHUB_VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("remote_url", "expected"),
    [
        (GITHUB_URL, GITHUB_URL),
        (f"{GITHUB_URL}.git/", GITHUB_URL),
        (f"{GITHUB_URL}.github.io.git", f"{GITHUB_URL}.github.io"),
        ("git@github.com:owner/name.git", GITHUB_URL),
        ("ssh://git@ssh.github.com:443/owner/name.git", GITHUB_URL),
        ("https://user:secret@github.com/owner/name.git", GITHUB_URL),
        ("https://user:se@cret@github.com/owner/name", GITHUB_URL),
        (f"{GITHUB_URL}?token=secret", ""),
        (f'{GITHUB_URL}"', ""),
        ("https://example.org/github.com/owner/name", ""),
        ("https://github.com.example.org/owner/name", ""),
        ("git@example.org:owner/name.git", ""),
        ("../github.com/owner/name", ""),
    ],
)
def test_detect_url_accepts_github_remotes_only(tmp_path, remote_url, expected):
    assert detect_url("", init_repository(tmp_path, remote_url)) == expected


def test_detect_url_ignores_enclosing_repository(tmp_path):
    (init_repository(tmp_path, GITHUB_URL) / "unzipped").mkdir()
    assert detect_url("", tmp_path / "unzipped") == ""


def test_detect_url_is_empty_without_git(tmp_path, monkeypatch):
    init_repository(tmp_path, GITHUB_URL)
    monkeypatch.setenv("PATH", "")
    assert detect_url("", tmp_path) == ""


def test_precedence_is_config_then_environment_then_remote(tmp_path, monkeypatch):
    init_repository(tmp_path, GITHUB_URL)
    fork_url, configured_url = f"{GITHUB_URL}-fork", f"{GITHUB_URL}-configured"
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/name-fork")
    monkeypatch.setenv("GITHUB_SHA", "abc123")
    assert detect_url("", tmp_path) == fork_url
    assert detect_url(configured_url, tmp_path) == configured_url
    assert get_requirement(fork_url) == f"git+{fork_url}@abc123"
    assert get_requirement(configured_url) == f"git+{configured_url}"
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://example.org")
    assert detect_url("", tmp_path) == get_requirement("") == ""


def test_non_github_config_is_rejected_without_leaking_credentials(tmp_path):
    with pytest.raises(ValueError, match="repository.url in _config.yml") as error:
        detect_url("https://user:secret@example.org/owner/name", tmp_path)
    assert "secret" not in str(error.value)


def test_workflow_replaces_contents_of_notebook_branch(tmp_path):
    workflow = yaml.safe_load((ROOT / ".github/workflows/book.yml").read_bytes())
    script = workflow["jobs"]["notebooks"]["steps"][-1]["run"]
    run_git(tmp_path, "init", "--bare", "remote")
    for name in ["first", "second"]:
        (checkout := tmp_path / name).mkdir()
        init_repository(checkout, tmp_path / "remote")
        (checkout / "README.md").touch()
        run_git(checkout, "add", ".")
        run_git(checkout, "commit", "-m", "Initial commit")
        (checkout / f"{name}.ipynb").touch()  # the downloaded artifact
        subprocess.run(["bash", "-e", "-c", script], cwd=checkout, check=True)
        listing = run_git(
            tmp_path / "remote", "ls-tree", "--name-only", NOTEBOOK_BRANCH
        )
        assert listing.split() == [f"{name}.ipynb"]
