"""Commands and Sphinx extensions that build, serve and grade the book."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "src" / "helpers"
BOOK = ROOT / "book"
SITE = ROOT / "_build" / "html"
