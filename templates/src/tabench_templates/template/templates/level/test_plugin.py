import numpy as np
import pytest
from tabench import RngBundle, Truth, load_level, load_scenario

NAME = "{{ cookiecutter.name }}"


def test_the_counts_are_noisy_and_unbiased():
    level, truth = load_level(NAME), Truth(load_scenario("braess"))

    counts = [level.observe(truth, RngBundle.from_seed(seed))["departures"] for seed in range(400)]

    # Six trips leave the first zone. The mean's standard error is 6 * 0.1 / 20.
    assert np.mean(counts, axis=0) == pytest.approx([6, 0], abs=0.1)
    assert np.std(counts, axis=0) == pytest.approx([0.6, 0], abs=0.1)
