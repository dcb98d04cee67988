"""Generation of notebooks and handouts from the chapters, and backups of edited ones."""
