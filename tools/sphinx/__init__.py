"""The Sphinx extensions that _config.yml lists, and a server for the site they build."""
