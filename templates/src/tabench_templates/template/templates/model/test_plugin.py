{% if cookiecutter.kind == "adapter" %}
from dataclasses import replace

from tabench import Budget, CostConfig, affine_scenario, load_scenario, run_experiment
{% else %}
from tabench import Budget, affine_scenario, run_experiment
{% endif %}

NAME = "{{ cookiecutter.name }}"


def test_it_equalises_two_parallel_roads():
    # 10 + x = 20 + (30 - x) / 2 gives x = 50/3, so each of the 30 trips costs 80/3.
    roads = affine_scenario([(1, 2, 10, 1.0), (1, 2, 20, 0.5)], {(1, 2): 30})

    [run] = run_experiment(roads, NAME, Budget(iterations=1000)).runs

    assert run["status"] == "ok", run["reason"]
    assert abs(run["metrics"]["tstt"] - 800) < 1
    assert run["metrics"]["relative_gap"] < 1e-2
