"""Python modules that run in the browser under Pyodide, with `helpers`."""
