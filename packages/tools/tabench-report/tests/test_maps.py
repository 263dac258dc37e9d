from dataclasses import replace

import numpy as np
import pytest
import tabench
from tabench_report import (
    congestion_map,
    error_map,
    flow_map,
    flow_scatter,
    od_heatmap,
    write_report,
)
from tabench_report.road_figures import road_figures


@pytest.fixture(scope="module")
def braess():
    scenario = tabench.load_scenario("braess")
    points = np.array([[0.0, 0], [100, 100], [100, -100], [200, 0]])
    return replace(scenario, network=replace(scenario.network, coordinates=points))


def scale(figure):
    return figure.axes[0].child_axes[0].get_xlim()


def test_a_flow_map_draws_every_link_and_the_heaviest_widest(braess):
    figure = flow_map(braess, [1, 1, 9, 1, 1])
    thin, wide = (path.vertices for path in figure.axes[0].collections[0].get_paths())
    ends = braess.network.coordinates[[braess.network.tail[2], braess.network.head[2]]]

    assert len(thin) == 4 * 3  # Two ends and a break for each link.
    assert wide[:2] == pytest.approx(ends, abs=2)
    assert scale(figure) == (0, 9)


def test_the_scales_of_error_and_congestion(braess):
    flows = np.array([1.0, 2, 3, 4, 5])
    ratios = braess.link_cost(flows) / braess.link_cost(0 * flows).clip(1e-300)

    assert scale(error_map(braess, flows, [1, 2, 3, 4, 12])) == (-7, 7)
    assert scale(congestion_map(braess, flows)) == pytest.approx((1, ratios[ratios < 1e200].max()))


def test_a_run_with_classes_is_drawn_at_its_own_costs(braess, tmp_path):
    flows = np.full(5, 0.5)
    columns = {"flow": flows, "cost": 3 * braess.link_cost(0 * flows), "flow_car": flows / 2}
    tabench.write_link_table(tmp_path / "link_flows.csv", braess.network, **columns)
    run = {
        "files": ["link_flows.csv"],
        "result": {"model": "m", "reason": None, "folder": tmp_path},
    }

    [figure] = road_figures("classes", braess, [run], {"m": "black"}).values()

    flow, congestion = (axes.child_axes[0].get_xlim() for axes in figure.axes[:2])
    assert (*flow, *congestion) == pytest.approx((0, 0.5, 1, 3))
    assert len(figure.axes) == 3  # With the demand, and no comparison of the run with itself.


def test_a_large_heat_map_keeps_every_trip():
    demand = tabench.Demand.from_pairs(np.arange(2000), [0, 1, 1999], [1999, 1998, 5], [1, 2, 4])
    image = od_heatmap(demand).axes[0].images[0].get_array()

    assert (image.shape, image[0, -1], image[-1, 1], image.sum()) == ((500, 500), 3, 4, 7)


def test_a_scatter_puts_the_reference_across():
    assert flow_scatter([3, 4], [1, 2]).axes[0].lines[0].get_xydata().tolist() == [[1, 3], [2, 4]]


def test_a_notebook_can_show_a_figure_without_pyplot():
    assert flow_scatter([3, 4], [1, 2])._repr_png_().startswith(b"\x89PNG")


def test_what_cannot_be_drawn_is_refused(braess):
    with pytest.raises(tabench.InputError, match="2 flows for 5 links"):
        flow_map(braess, [1, 2])
    with pytest.raises(tabench.InputError, match="no node coordinates"):
        flow_map(replace(braess, network=replace(braess.network, coordinates=None)), np.ones(5))


def test_a_plugin_adds_figures_beside_the_maps(braess, tmp_path):
    class Plugin:
        @tabench.hookimpl(optionalhook=True)
        def tabench_report_figures(self, task, manifests, new_figure):
            models = " before ".join(manifest["result"]["model"] for manifest in manifests)
            return {f"{task}: {models}": new_figure(1, 1)}

    tabench.run_experiment(braess, ["aon", "bfw"], tabench.Budget(iterations=9), out=tmp_path)
    tabench.hooks().register(plugin := Plugin())
    try:
        page = write_report(tmp_path, scenarios=[braess])
    finally:
        tabench.hooks().unregister(plugin)

    assert "ue: bfw before aon" in page.read_text("utf-8")
    assert len(list(page.parent.glob("figures/*-braess.pdf"))) == 2
