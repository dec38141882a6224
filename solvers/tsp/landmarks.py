"""What the landmark network sees of a path that is still to be walked: a fixed number of tokens, whatever its length.

B is the batch, M the stops and T the tokens. A path's stops are the current node, the end, and the unvisited nodes in
any order. Its tokens are the current node, the end, the nearest unvisited nodes, and landmarks among the others. A
view stays the same when the map is moved, turned, mirrored or scaled.
"""

from typing import NamedTuple

import numpy as np

from solvers.compiled import kernel

CURRENT, END, UNVISITED = range(3)
"""Where each kind of stop, and of token, begins."""
FEATURES = 32
SHARED = 15
"""The feature that is 1 for a token that stands for more than one node."""
_UNIT_NODES = 10
_FAR = 1e3
_LONG_PATH = 100
"""The features that count nodes grow no further on paths with more nodes than this."""


class PathView(NamedTuple):
    features: np.ndarray
    """(B, T, FEATURES)"""
    pairs: np.ndarray
    """(B, 2, T, T) the distance between two tokens, and how much longer the spanning tree would be with their edge"""
    stops: np.ndarray
    """(B, T) the stop at which each token lies"""
    tokens: np.ndarray
    """(B, M) the token that stands for each stop, which is the nearest one"""


def path_view(points: np.ndarray, nearest: int, landmarks: int) -> PathView:
    """The view of each path through `points` (B, M, 2), with at most that many tokens of each kind."""
    paths, count = points.shape[:2]
    size = min(count, UNVISITED + nearest + landmarks)
    view = PathView(
        np.zeros((paths, size, FEATURES), np.float32),
        np.zeros((paths, 2, size, size), np.float32),
        np.zeros((paths, size), np.int64),
        np.zeros((paths, count), np.int64),
    )
    _fill(np.ascontiguousarray(points, np.float32), nearest if count > size else size - UNVISITED, *view)
    return view


@kernel
def _fill(
    points: np.ndarray, nearest: int, features: np.ndarray, pairs: np.ndarray, stops: np.ndarray, tokens: np.ndarray
) -> None:
    for path in range(len(points)):
        places = _choose_nearest(points[path], nearest, stops[path])
        _choose_landmarks(places, UNVISITED + nearest, stops[path], tokens[path])
        sizes = _describe(places, stops[path], tokens[path], features[path], pairs[path, 0])
        _describe_tree(pairs[path, 0], sizes, features[path], pairs[path, 1])


@kernel
def _choose_nearest(points: np.ndarray, nearest: int, stops: np.ndarray) -> np.ndarray:
    """Fill in the first `stops`, and give each stop's place (M,) as a complex number, in the view's own frame.

    The current node is at zero, the unvisited nodes' centre on the real axis and the end above it. The unit is half
    the mean distance to the nearest few.
    """
    places = np.empty(len(points), np.complex128)
    squares = np.empty(len(points))
    centre = 0j
    farthest = 0.0
    for stop in range(len(points)):
        places[stop] = complex(points[stop, 0] - points[CURRENT, 0], points[stop, 1] - points[CURRENT, 1])
        squares[stop] = _square(places[stop])
        farthest = max(farthest, squares[stop])
        if stop >= UNVISITED:
            centre += places[stop]
    stops[END] = END
    for stop in range(UNVISITED, len(points)):
        # An insertion sort that keeps only the nearest.
        slot = min(stop, UNVISITED + nearest)
        while slot > UNVISITED and squares[stop] < squares[stops[slot - 1]]:
            if slot < UNVISITED + nearest:
                stops[slot] = stops[slot - 1]
            slot -= 1
        if slot < UNVISITED + nearest:
            stops[slot] = stop
    few = min(nearest, _UNIT_NODES)
    unit = 0.0
    for slot in range(UNVISITED, UNVISITED + few):
        unit += np.sqrt(squares[stops[slot]]) / (2 * few)
    turn = centre.conjugate() / abs(centre) if centre != 0 else 1 + 0j
    turn /= max(unit, np.sqrt(farthest) / _FAR, 1e-30)
    mirrored = (places[END] * turn).imag < 0
    for stop in range(len(points)):
        places[stop] = (places[stop] * turn).conjugate() if mirrored else places[stop] * turn
    return places


@kernel
def _choose_landmarks(places: np.ndarray, chosen: int, stops: np.ndarray, tokens: np.ndarray) -> None:
    """Fill in the `stops` after the first `chosen`, and each stop's token.

    The next landmark is the node that is farthest from every token, relative to its distance from the current node.
    So a node that was left behind gets a token of its own, while distant crowds share one.
    """
    squares = np.full(len(places), np.inf)  # To the nearest token, and negative for a token's own stop.
    for token in range(chosen):
        squares[stops[token]] = -1
        tokens[stops[token]] = token
    if chosen == len(places):
        return
    for token in range(UNVISITED, len(stops)):
        if token >= chosen:
            loneliest = -1.0
            for stop in range(UNVISITED, len(places)):
                loneliness = squares[stop] / (_square(places[stop]) + 1e-12)
                if squares[stop] >= 0 and loneliness > loneliest:
                    loneliest = loneliness
                    stops[token] = stop
            squares[stops[token]] = -1
            tokens[stops[token]] = token
        for stop in range(UNVISITED, len(places)):
            square = _square(places[stop] - places[stops[token]])
            if square < squares[stop]:
                squares[stop] = square
                tokens[stop] = token


@kernel
def _describe(
    places: np.ndarray, stops: np.ndarray, tokens: np.ndarray, features: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Fill in features 0 to 22 and the `distances` (T, T), and give the number of nodes (T,) that each token has."""
    sizes = np.zeros(len(stops))
    sums = np.zeros(len(stops), np.complex128)
    for stop in range(len(places)):
        sizes[tokens[stop]] += 1
        sums[tokens[stop]] += places[stop]
    centres = sums / sizes
    # A network that learned on shorter paths has never seen such crowds, so they are counted thinned out.
    sizes = 1 + (sizes - 1) * min(1.0, (_LONG_PATH + 1) / len(places))
    for token in range(len(stops)):
        place = places[stops[token]]
        row = features[token]
        first = second = third = 20.0  # The distances to the three nearest tokens.
        crowd = 0.0
        pull = 0j
        for other in range(len(stops)):
            if other != token:
                offset = places[stops[other]] - place
                distance = np.sqrt(_square(offset))
                distances[token, other] = distance
                third = min(third, max(second, distance))
                second = min(second, max(first, distance))
                first = min(first, distance)
                weight = 1 / (1 + distance * distance) ** 2
                crowd += weight
                pull += weight * offset
        row[0] = np.log(sizes[token])
        _squeeze(centres[token] - place, row[1:4])
        _squeeze(place, row[4:7])
        _squeeze(place - places[END], row[7:10])
        away = distances[token, CURRENT]
        row[10] = place.real / (away + 1e-3)
        row[11] = place.imag / (away + 1e-3)
        row[12] = np.log(away + 0.2)
        row[13] = token == CURRENT
        row[14] = token == END
        row[SHARED] = sizes[token] > 1
        row[16] = np.log(first + 0.2)
        row[17] = np.log(second + 0.2)
        row[18] = np.log(third + 0.2)
        row[19] = np.log1p(crowd)
        row[20] = 2 * pull.real / (crowd + 0.1)
        row[21] = 2 * pull.imag / (crowd + 0.1)
        row[22] = np.log(min(len(places), _LONG_PATH)) - 3
    return sizes


@kernel
def _describe_tree(distances: np.ndarray, sizes: np.ndarray, features: np.ndarray, surcharges: np.ndarray) -> None:
    """Fill in features 23 to 31 and the `surcharges` (T, T), from the tokens' shortest spanning tree.

    The tree's trunk runs from the current node to the end. A branch off it is what a direct walk would leave behind.
    """
    count = len(distances)
    order, parents = _spanning_tree(distances)
    longest = np.zeros((count, count))  # The longest edge on the way between two tokens in the tree.
    along = np.zeros((count, count))  # The length of that way.
    degrees = np.zeros(count)
    for joined in range(1, count):
        token = order[joined]
        parent = parents[token]
        degrees[token] += 1
        degrees[parent] += 1
        for other in order[:joined]:
            longest[token, other] = longest[other, token] = max(longest[parent, other], distances[token, parent])
            along[token, other] = along[other, token] = along[parent, other] + distances[token, parent]
    for joined in range(count - 1, 0, -1):
        sizes[parents[order[joined]]] += sizes[order[joined]]
    for token in range(count):
        off_trunk = max((along[token, CURRENT] + along[token, END] - along[CURRENT, END]) / 2, 0.0)
        row = features[token]
        row[23] = degrees[token] - 2
        row[24] = degrees[token] == 1
        row[25] = np.log1p(off_trunk)
        row[26] = np.log1p(max(along[token, CURRENT] - off_trunk, 0.0))
        row[27] = np.log(sizes[token]) / 2
        row[28] = off_trunk < 1e-3
        row[29] = np.log(longest[token, END] + 0.2)
        row[30] = np.log(longest[token, CURRENT] + 0.2)
        row[31] = np.log1p(along[token, CURRENT])
        for other in range(count):
            surcharges[token, other] = distances[token, other] - longest[token, other]


@kernel
def _spanning_tree(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Prim's method from the end: the order (T,) in which the tokens join, and the parent (T,) of each."""
    count = len(distances)
    order = np.full(count, END)
    parents = np.full(count, END)
    waiting = np.full(count, True)
    waiting[END] = False
    for joined in range(1, count):
        best = -1
        for token in range(count):
            if waiting[token]:
                if distances[token, order[joined - 1]] < distances[token, parents[token]]:
                    parents[token] = order[joined - 1]
                if best < 0 or distances[token, parents[token]] < distances[best, parents[best]]:
                    best = token
        order[joined] = best
        waiting[best] = False
    return order, parents


@kernel
def _squeeze(vector: complex, into: np.ndarray) -> None:
    """Write the same direction with a length on a logarithmic scale, and that length."""
    length = np.sqrt(_square(vector)) + 1e-6
    into[2] = np.log1p(length)
    into[0] = 1.5 * into[2] * vector.real / length
    into[1] = 1.5 * into[2] * vector.imag / length


@kernel
def _square(vector: complex) -> float:
    return vector.real * vector.real + vector.imag * vector.imag
