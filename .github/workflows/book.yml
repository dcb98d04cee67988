# Tests and builds the book. From the default branch, also publishes it.
name: Book

on:
  push:
    branches-ignore: [notebooks]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: book-${{ github.ref }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # a test installs the package by cloning this checkout
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          # The last one builds the book.
          python-version: |
            3.11
            3.13
            3.15
      - uses: actions/setup-node@v7
        with:
          node-version-file: web/package.json
      - run: bash .ci/run
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html # with the PDF
      - uses: actions/upload-artifact@v7
        with:
          name: notebooks
          path: _build/html/notebooks/*.ipynb

  # Colab opens notebooks only from GitHub, so those that know the address get a branch.
  notebooks:
    needs: check
    if: github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: notebooks
      - name: Replace the branch
        run: |
          git switch --orphan notebooks
          git add -- ./*.ipynb
          git -c user.name='github-actions[bot]' \
              -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
              commit --message "Notebooks for Colab, from $GITHUB_SHA"
          git push --force origin notebooks

  pages:
    needs: notebooks
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
