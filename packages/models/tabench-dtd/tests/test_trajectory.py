"""The stored days, and their figure."""

import pytest
from tabench import Budget, InputError, affine_scenario, load_manifests, run_experiment
from tabench_dtd.hooks import tabench_report_figures
from tabench_dtd.trajectory import read_days
from tabench_report import write_report
from tabench_report.style import new_figure


def test_a_worker_stores_every_day_and_the_figure_shows_them(tmp_path):
    model = "dtd-friesz[step=0.1]"
    [run] = run_experiment("tworoute", model, Budget(iterations=50), out=tmp_path).runs

    figures = tabench_report_figures(load_manifests(tmp_path), {run["model"]: "red"}, new_figure)

    [figure] = figures.values()
    first = [2.5 * (1 - 0.85**day) for day in range(51)]
    assert read_days(run["folder"]).day.tolist() == list(range(51))
    drawn = sorted(line.get_ydata().tolist() for line in figure.axes[0].lines)
    assert drawn == [pytest.approx(first), pytest.approx([4 - f for f in first])]


def test_the_report_plots_the_days_without_the_scenario(tmp_path, simulate):
    simulate("dtd-swap", 5, affine_scenario([(1, 2, 1, 1), (1, 2, 2, 1)], {(1, 2): 7}))

    assert "Day by day: dtd-swap" in write_report(tmp_path).read_text("utf-8")


def test_a_folder_without_days_is_named(tmp_path):
    with pytest.raises(InputError, match="no daily link flows"):
        read_days(tmp_path)
