import pytest
from tabench import CallableAdapter, load_model, run_experiment

NAME = "{{ cookiecutter.name }}"
BASELINE = f"{NAME}-baseline"


def test_the_baseline_is_exact():
    [run] = run_experiment("braess", BASELINE, tasks=NAME).runs

    assert run["metrics"]["error"] == 0


def test_a_wrong_time_scores_its_error():
    guess = CallableAdapter(lambda problem, rng: [15], "guess", load_model(BASELINE).capabilities)

    [run] = run_experiment("braess", guess, tasks=NAME).runs

    # The quickest route of the empty Braess network takes 0 + 10 + 0.
    assert run["metrics"]["error"] == pytest.approx(0.5)
