{% include "model/test_plugin.py" %}


def test_it_skips_costs_that_the_engine_lacks():
    tolled = replace(load_scenario("braess"), costs=CostConfig(toll_weight=1))

    [run] = run_experiment(tolled, NAME).runs

    assert run["status"] == "skipped"
    assert "BPR" in run["reason"]
