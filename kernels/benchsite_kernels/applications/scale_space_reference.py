"""The stages of ScaleSpace in numpy. All are in whole numbers, so a correct kernel agrees exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SCALES = 3
LEVELS = SCALES + 3
RADIUS = 4
TILE = 32
BINS = 128

Array = NDArray[Any]


def blur_weights() -> NDArray[np.uint32]:
    """For each level, the Gaussian that makes it from the one before, in 256ths."""
    sigmas = 2 ** (np.arange(LEVELS) / SCALES)
    added = np.sqrt(np.diff(sigmas**2, prepend=0))
    curves = np.exp(-0.5 * (np.arange(-RADIUS, RADIUS + 1) / added[:, None]) ** 2)
    weights = np.rint(256 * curves / curves.sum(axis=1, keepdims=True))
    weights[:, RADIUS] += 256 - weights.sum(axis=1)
    return np.asarray(weights, np.uint32)


def _band(image: Array, top: int, margin: int) -> Array:
    """A row of tiles with a margin all round. Beyond the border, the image repeats its last pixel."""
    rows = image.take(np.arange(top - margin, top + TILE + margin), axis=-2, mode="clip")
    return np.pad(rows, [(0, 0)] * (image.ndim - 1) + [(margin, margin)], "edge")


def blurred(image: Array, top: int, weights: Array) -> Array:
    band, width = _band(image, top, RADIUS).astype(np.uint32), image.shape[1]
    down = np.add.reduce([weight * band[tap : tap + TILE] for tap, weight in enumerate(weights)])
    both = np.add.reduce([weight * down[:, tap : tap + width] for tap, weight in enumerate(weights)])
    return np.asarray((both + 2**15) >> 16)


def _among_neighbours(choose: np.ufunc, values: Array) -> Array:
    values = choose(choose(values[:-2], values[1:-1]), values[2:])
    values = choose(choose(values[:, :-2], values[:, 1:-1]), values[:, 2:])
    return np.asarray(choose(choose(values[..., :-2], values[..., 1:-1]), values[..., 2:]))


def keypoints(levels: Array, top: int) -> Array:
    """The strongest extremum of each tile, as bits: its strength, level, row and column. 0 if it has none."""
    differences = np.diff(_band(levels, top, 1).astype(np.int32), axis=0)
    inner = differences[1:-1, 1:-1, 1:-1]
    highest, lowest = _among_neighbours(np.maximum, differences), _among_neighbours(np.minimum, differences)
    scale, row, column = found = np.nonzero((inner == highest) | (inner == lowest))
    strongest = np.zeros(levels.shape[2] // TILE, np.int64)
    strength: Array = abs(inner[found])
    np.maximum.at(strongest, column // TILE, strength << 12 | (scale + 1) << 10 | row << 5 | column % TILE)
    return strongest


def descriptors(levels: Array, top: int, points: Array) -> Array:
    """For each keypoint of a row of tiles, 4 × 4 histograms of 8 directions, scaled to a peak of 255."""
    last, around = levels.shape[1] - 1, np.arange(-9, 9)
    tile, point = np.arange(points.size)[:, None, None], points.astype(np.int64)[:, None, None]
    rows = (top + (point >> 5) % TILE + around[:, None]).clip(0, last)
    columns = (tile * TILE + point % TILE + around).clip(0, last)
    patches = levels[(point >> 10) % 4, rows, columns].astype(np.int64)
    across, down = patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2], patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]
    octant = 4 * (down < 0) + 2 * (across < 0) + (abs(down) > abs(across))
    cell_row, cell_column = np.indices((16, 16)) // 4
    histograms = np.zeros((points.size, BINS), np.int64)
    np.add.at(histograms, (tile, (4 * cell_row + cell_column) * 8 + octant), abs(across) + abs(down))
    return np.asarray(histograms * 255 // histograms.max(axis=1, keepdims=True).clip(min=1))


def matches(queries: Array, candidates: Array) -> Array:
    """For each query, the first of the nearest candidates and its squared distance."""
    # No term exceeds 2^24, so float32 is exact.
    distances = (candidates**2).sum(axis=1) - 2 * (queries @ candidates.T)
    return np.stack([distances.argmin(axis=1), distances.min(axis=1) + (queries**2).sum(axis=1)], axis=1)
