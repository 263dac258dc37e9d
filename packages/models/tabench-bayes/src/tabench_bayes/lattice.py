"""The whole route flows x >= 0 that fit counts y = Ax: a first one, and moves between them."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csc_array, eye_array, hstack
from tabench import Floats, Ints

_ROUNDING = 1e-7
_MOST_MULTIPLE = 64  # Of a fractional move, in search of a whole one.
_MOST_NODES = 1000  # Of one integer program's search tree.


def find_moves(incidence: csc_array, weight: Floats) -> csc_array:
    """Return whole moves [route, move] that change no count, at least one for each free route.

    The routes of most `weight` form the invertible part A1, and a move is x_j += 1,
    x_1 -= inv(A1) A_j. Pivots of ±1 are preferred, as they keep every move whole.
    """
    tableau = incidence.toarray().astype(np.float64, order="C")  # Becomes inv(A1) A.
    basis = np.full(len(tableau), -1)  # [sensor] -> route; -1 in the end for a dependent row.
    is_free = np.ones(weight.size, np.bool_)
    order = np.argsort(-weight, kind="stable")
    for only_units in (True, False):
        for route in order[is_free[order]]:
            column = tableau[:, route].copy()
            size = np.abs(column)
            usable = np.abs(size - 1) < _ROUNDING if only_units else size > _ROUNDING
            usable &= basis < 0
            if usable.any():
                row, changed = usable.argmax(), np.flatnonzero(column)
                pivot = tableau[row] / column[row]
                tableau[changed] -= np.outer(column[changed], pivot)
                tableau[row], basis[row], is_free[route] = pivot, route, False
        if np.abs(tableau[basis < 0]).max(initial=0) < _ROUNDING:
            break
    rows, free = np.flatnonzero(basis >= 0), np.flatnonzero(is_free)
    identity = eye_array(weight.size, format="csc")
    answer = csc_array(tableau[np.ix_(rows, free)])
    moves = _made_whole(csc_array(identity[:, free] - identity[:, basis[rows]] @ answer))
    return csc_array(hstack([moves, _shortcuts(moves)]))


def _shortcuts(moves: csc_array) -> csc_array:
    """Return, for moves that shift a route by 2 or more, their shortest sum with ± another move.

    Such moves show that A is not totally unimodular. A path of single moves may then have to pass
    through negative flows, which a sum steps over.
    """
    owner = np.repeat(np.arange(moves.shape[1]), np.diff(moves.indptr))
    long = np.unique(owner[np.abs(moves.data) > 1])
    lengths, others, signs = moves.power(2).sum(axis=0), [], []
    for move in long:
        overlap = moves[:, [move]].toarray()[:, 0] @ moves
        overlap[move] = 0
        others.append(np.argmax(2 * np.abs(overlap) - lengths))
        signs.append(np.sign(overlap[others[-1]]))
    helped = np.flatnonzero(signs)
    partners = moves[:, np.array(others, np.int64)[helped]]
    return csc_array(moves[:, long[helped]] - partners * np.array(signs, np.int64)[helped])


def _made_whole(moves: csc_array) -> csc_array:
    """Take the least whole multiple of each move, and leave out a move that has none."""
    owner = np.repeat(np.arange(moves.shape[1]), np.diff(moves.indptr))
    multiple = np.zeros(moves.shape[1])
    for times in range(1, _MOST_MULTIPLE + 1):
        error = np.abs(times * moves.data - np.rint(times * moves.data))
        multiple[(multiple == 0) & (np.bincount(owner, error, multiple.size) < _ROUNDING)] = times
        if multiple.all():
            break
    steps = np.rint(moves.data * multiple[owner]).astype(np.int64)
    whole = csc_array((steps, moves.indices, moves.indptr), moves.shape)
    whole.eliminate_zeros()
    return whole[:, np.flatnonzero(multiple)]


def fitting_flows(incidence: csc_array, counts: Floats, near: Floats) -> Ints | None:
    """Return whole flows [route] that give one period's counts [sensor], or None if none is found.

    The integer program prefers those that move least from `near`, relative to its size.
    """
    if not near.size:
        return None if counts.any() else np.zeros(0, np.int64)
    base, price = np.rint(near), 1 / (1 + near)
    left = counts - incidence @ base
    signed = eye_array(near.size, 2 * near.size) - eye_array(near.size, 2 * near.size, k=near.size)
    found = milp(
        np.tile(price, 2),
        constraints=LinearConstraint(incidence @ signed, left, left),
        integrality=np.ones(2 * near.size, np.int64),
        bounds=Bounds(0, np.append(np.full(near.size, np.inf), base)),
        options={"mip_rel_gap": 1.0, "node_limit": _MOST_NODES},
    )
    return None if found.x is None else np.rint(base + signed @ found.x).astype(np.int64)
