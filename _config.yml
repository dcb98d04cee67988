title: Reading Digits
author: the Reading Digits authors
copyright: "2027"

repository:
  # The book's GitHub URL. If empty, it is detected from GitHub Actions or the git remote.
  url: ""

only_build_toc_files: true
exclude_patterns: [".*", "_build", work, src, web, tests, tools, docs, benchmarks, "book/*.ipynb"]

execute:
  execute_notebooks: cache
  timeout: 900
  allow_errors: false
  stderr_output: warn

parse:
  myst_enable_extensions: [dollarmath]

html:
  home_page_in_navbar: true
  favicon: book/_static/favicon.svg

sphinx:
  local_extensions:
    tools.sphinx.extension: .
  recursive_update: true
  config:
    # Jupyter Book's defaults without the unused ones: Thebe raises an error on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx-mathjax-offline
      - tools.sphinx.extension
      - tools.sphinx.execution
      - tools.sphinx.downloads
      - tools.pdf.extension
      - tools.sphinx.web
      - tools.sphinx.search
    templates_path: [web/templates]
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_context: {default_mode: auto}
    html_theme_options:
      navbar_persistent: []  # the default duplicates the search box and breaks the mobile menu
      logo:
        image_light: book/_static/logo-light.svg
        image_dark: book/_static/logo-dark.svg
        alt_text: Reading Digits, home
    myst_heading_anchors: 3
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_render_markdown_format: myst
