import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.sparse import csc_array, eye_array, kron
from tabench_bayes.diagnostics import diagnose
from tabench_bayes.lattice import find_moves, fitting_flows
from tabench_bayes.sampler import Chain, CountModel, tune

TWO_LINKS = np.array([[1, 1, 0], [0, 1, 1]])
# Routes {1}, {2}, {3}, {1,2}, {2,3} and {1,2,3} on three links in series.
SERIES = np.array([[1, 0, 0, 1, 0, 1], [0, 1, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1]])
# Its first three columns have the determinant 2.
TRIANGLE = np.array([[1, 1, 0, 1, 0], [0, 1, 1, 0, 1], [1, 0, 1, 0, 0]])


def count_model(incidence, counts, shape, rate, spread=0.0):
    ones = np.ones(incidence.shape[1])
    return CountModel(
        csc_array(incidence), np.atleast_2d(counts) * 1.0, shape * ones, rate * ones, spread
    )


def solutions(incidence, counts):
    every = np.array(list(itertools.product(range(max(counts) + 1), repeat=incidence.shape[1])))
    return every[(every @ incidence.T == counts).all(axis=1)]


def copies(incidence, n):
    return kron(eye_array(n, dtype=np.int64), incidence, format="csc")


def run_copies(incidence, counts, shape, rate, spread=0.0, n=4000):
    """Return the last flows [copy, route, period] and means of independent chains, run as one."""
    one = count_model(incidence, counts, shape, rate, spread)
    rng = np.random.default_rng(0)
    moves, routes = one.moves((one.shape / one.rate)[None]), incidence.shape[1]
    offsets = np.arange(n)[:, None]
    tiled = type(moves)(
        np.append(0, moves.start[1:] + offsets * moves.route.size),
        (moves.route + offsets * routes).ravel(),
        *(np.tile(part, n) for part in moves[2:]),
    )
    many = CountModel(
        copies(incidence, n), np.tile(one.counts, n), *np.tile([one.shape, one.rate], n), spread
    )
    chain = Chain(many, np.tile(one.start(rng), (n, 1)), rng)
    means = chain.run(tiled, 120)[80:].reshape(-1, routes)
    return chain.flows.reshape(n, routes, -1), means


def test_the_likelihood_sums_over_the_fitting_flows():
    model, means = count_model(TWO_LINKS, [3, 2], 1, 1), np.array([1.0, 2, 3])
    flows = solutions(TWO_LINKS, [3, 2])

    terms = np.exp([model.log_likelihood(x[:, None], means).sum() for x in flows])

    assert terms.sum() == pytest.approx(5.75 * np.exp(-6))
    assert np.log(terms.sum()) == pytest.approx(-4.250800, abs=1e-6)


def test_known_means_give_the_conditional_probabilities():
    flows, _ = run_copies(TWO_LINKS, [3, 2], 1e9 * np.array([1, 2, 3]), 1e9)

    assert np.bincount(flows[:, 1, 0]) / 4000 == pytest.approx(np.array([3, 12, 8]) / 23, abs=0.025)


def test_gamma_priors_give_the_exact_posterior():
    flows, means = run_copies(TWO_LINKS, [3, 2], 2, 1)

    assert np.bincount(flows[:, 1, 0]) / 4000 == pytest.approx([0.2, 0.4, 0.4], abs=0.025)
    assert means.mean(axis=0) == pytest.approx([1.9, 1.6, 1.4], abs=0.025)


@pytest.mark.parametrize(
    ("incidence", "spread"), [(SERIES, 0.0), (TRIANGLE, 0.0), (TWO_LINKS, 2.0)]
)
def test_two_periods_match_exact_enumeration(incidence, spread):
    counts = np.array([[3, 4, 2], [2, 3, 3]])[:, : len(incidence)]
    shape, rate = 1.5, 0.7

    flows, means = run_copies(incidence, counts, shape, rate, spread)

    assert (np.einsum("sr,nrt->nts", incidence, flows) == counts).all()
    grid = np.linspace(0, 6, 600)[1:, None] ** 2
    if spread:
        chance = stats.nbinom.pmf(np.arange(5), grid / spread, 1 / (1 + spread))
    else:
        chance = stats.poisson.pmf(np.arange(5), grid)
    joint = stats.gamma.pdf(grid, shape, scale=1 / rate)[..., None] * chance[:, :, None]
    joint = joint * chance[:, None, :]  # [mean, first flow, second flow]
    mass, moment = (np.trapezoid(joint * grid[..., None] ** k, grid[:, 0], axis=0) for k in (0, 1))
    pairs = list(itertools.product(*(solutions(incidence, list(day)) for day in counts)))
    weights = [mass[pair].prod() for pair in pairs]
    exact = np.average([moment[pair] / mass[pair] for pair in pairs], axis=0, weights=weights)
    assert means.mean(axis=0) == pytest.approx(exact, abs=0.04)
    assert pytest.approx(np.average(pairs, 0, weights), abs=0.05) == flows.mean(axis=0).T


def reachable(moves, start):
    seen, waiting = set(), [tuple(start)]
    while waiting:
        seen.add(here := waiting.pop())
        steps = np.vstack([moves.toarray().T, -moves.toarray().T])
        waiting += [tuple(x) for x in here + steps if x.min() >= 0 and tuple(x) not in seen]
    return seen


def test_a_poor_split_traps_the_through_trip():
    through = (0, 0, 0, 0, 0, 1)
    poor = find_moves(csc_array(SERIES), np.array([0.0, 1, 0, 1, 1, 0]))
    good = find_moves(csc_array(SERIES), np.array([1.0, 1, 1, 0, 0, 0]))

    assert reachable(poor, through) == {through}
    assert reachable(good, through) == set(map(tuple, solutions(SERIES, [1, 1, 1])))
    assert len(reachable(good, through)) == 4


def test_pilot_runs_put_the_busy_routes_in_the_invertible_part():
    # The prior favours the poor split, but the counts leave {2}, {1,2} and {2,3} nearly empty.
    model = count_model(SERIES, [[40, 3, 40]] * 4, np.array([2, 3, 2, 3, 3, 1]), 0.2)
    rng = np.random.default_rng(0)

    moves = tune(model, [Chain(model, model.start(rng), rng)], 100)

    uses = np.bincount(moves.route)  # A free route is in one move.
    assert uses[0] > 1
    assert uses[2] > 1


@pytest.mark.parametrize("seed", range(10))
def test_moves_span_all_that_counts_cannot_see(seed):
    rng = np.random.default_rng(seed)
    incidence = rng.integers(2, size=(5, 9))
    incidence = np.vstack([incidence, incidence[0]])

    moves = find_moves(csc_array(incidence), rng.random(9)).toarray()

    assert not (incidence @ moves).any()
    assert np.linalg.matrix_rank(moves) == 9 - np.linalg.matrix_rank(incidence)


def test_counts_that_only_fractions_fit_need_errors():
    incidence = TRIANGLE[:, :3]
    assert fitting_flows(csc_array(incidence), np.ones(3), np.ones(3)) is None

    model = count_model(incidence, [1, 1, 1], 2, 1).with_errors(0.1)

    assert (model.incidence @ model.start(np.random.default_rng(0)) == 1).all()


def coverage(true_spread, assumed_spread, n=200, periods=8):
    """Return the share of central 95% intervals that hold the truth, over n truths."""
    rng = np.random.default_rng(1)
    truth = rng.gamma(10, 10, 3 * n)
    daily = rng.gamma(truth / true_spread, true_spread, (periods, 3 * n)) if true_spread else truth
    flows = rng.poisson(daily, (periods, 3 * n)).T
    # Counts see the sum of two routes, and the third alone.
    incidence = copies(np.array([[1, 1, 0], [0, 0, 1]]), n)
    model = count_model(incidence, (incidence @ flows).T, 10, 0.1, assumed_spread)
    # Give the chain no hint of how each sum divides.
    flows[0::3] += flows[1::3] - 50 * (flows[1::3] >= 50)
    flows[1::3] = 50 * (flows[1::3] >= 50)
    chain = Chain(model, flows, rng)
    draws = chain.run(tune(model, [chain], 400), 1200)
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return np.mean((low <= truth) & (truth <= high))


def test_intervals_cover_95_percent_unless_overdispersion_is_ignored():
    assert coverage(0, 0) == pytest.approx(0.95, abs=0.025)
    assert coverage(10, 0) < 0.85
    assert coverage(10, 10) == pytest.approx(0.95, abs=0.025)


def test_diagnostics_of_an_autoregression():
    # With correlation 0.8 between neighbours, (1 + 0.8) / (1 - 0.8) = 9 draws are worth one.
    draws = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 4500, 20)), axis=1)

    size, agreement = diagnose(draws)

    assert size.mean() == pytest.approx(2000, rel=0.1)
    assert agreement.max() < 1.01
    draws[0] += 3
    assert diagnose(draws)[1].min() > 1.2
