name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install TABenchmark
        run: pip install "git+${TABENCH_URL:?Set this repository variable to the git URL of TABenchmark}"
        env:
          TABENCH_URL: {{ "${{ vars.TABENCH_URL }}" }}
      - run: pip install -e . mypy pytest ruff
      - run: ruff check && ruff format --check
      - run: mypy
      - run: pytest
      - run: tabench validate {{ cookiecutter.distribution }}
