"""Grading of submitted notebooks, for `python -m tools.marking`.

`answers` extracts each answer, `statements` selects the code that it depends on,
`process_runner` runs that code in a `worker` process, and `gradebook` writes the CSV.
"""
