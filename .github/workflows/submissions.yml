name: Check submissions

# Not pull_request_target: a submission is untrusted, so this has no secrets and cannot write.
on:
  pull_request:
    paths: ["registry/submissions/**"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # The base branch's code is the judge, so a pull request cannot change its own rules.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: judge
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ./judge
      - uses: actions/checkout@v4
        with:
          path: proposed
          persist-credentials: false
      - run: tabench leaderboard check proposed/registry/submissions
