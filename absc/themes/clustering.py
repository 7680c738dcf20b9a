"""Clusters unit vectors by density, so that a vector may belong to no cluster. Nothing is drawn at random."""

import numpy as np
from numpy.typing import NDArray

from absc.themes.embedding import Vectors, normalize

NEIGHBOUR = 0.6  # the cosine from which two vectors are neighbours
TWIN = 0.53  # the cosine from which two clusters are one
SHARED_DISCOUNT = 0.7  # of the direction that all vectors share, which would make a large cluster everyone's twin
MOST_CENTRES = 100
REFINEMENTS = 2
FEWEST_REVIEWS = 3
LEAST_SHARE = 0.001
MANY_PASSAGES = 100  # among fewer, two reviews make a cluster

Weights = NDArray[np.float32]
Indices = NDArray[np.intp]


def find_centres(vectors: Vectors, weights: Weights, least_weight: float) -> Vectors:
    """Return the mean of the heaviest neighbourhood, then that of the heaviest among the rest, and so on."""
    are_neighbours = vectors @ vectors.T > NEIGHBOUR
    density = np.array([weights[row].sum() for row in are_neighbours])
    is_free = np.ones(len(vectors), bool)
    centres: list[Vectors] = []
    while len(centres) < MOST_CENTRES and (density * is_free).max() >= least_weight:
        taken = is_free & are_neighbours[np.argmax(density * is_free)]
        centres.append(normalize(weights[taken] @ vectors[taken]))
        taken |= is_free & (vectors @ centres[-1] > NEIGHBOUR)
        is_free &= ~taken
        density -= weights[taken] @ are_neighbours[taken]
    return np.array(centres)


def list_members(vectors: Vectors, centres: Vectors) -> list[Indices]:
    """Return the neighbours of each centre that are nearest to it. A centre that has none is left out."""
    cosines = vectors @ centres.T
    nearest = np.where(cosines.max(1) > NEIGHBOUR, cosines.argmax(1), -1)
    return [np.flatnonzero(nearest == centre) for centre in np.unique(nearest[nearest >= 0])]


def merge_twins(vectors: Vectors, weights: Weights, parts: list[Indices]) -> list[list[Indices]]:
    """Join the two clusters whose means are nearest, for as long as they are twins."""
    clusters = [[part] for part in parts]
    sums = np.array([weights[part] @ vectors[part] for part in parts])
    shared = normalize(weights @ vectors)
    sums -= SHARED_DISCOUNT * np.outer(sums @ shared, shared)
    while (cosines := np.triu(normalize(sums) @ normalize(sums).T, 1)).max() >= TWIN:
        first, second = divmod(int(cosines.argmax()), len(sums))
        clusters[first] += clusters.pop(second)
        sums[first] += sums[second]
        sums = np.delete(sums, second, axis=0)
    return clusters


def fewest_reviews(weights: Weights) -> float:
    """Return the least weight of a cluster. A vector's weight is the number of reviews that it stands for."""
    total = float(weights.sum())
    return max(FEWEST_REVIEWS, LEAST_SHARE * total) if total >= MANY_PASSAGES else 2


def cluster(vectors: Vectors, weights: Weights) -> list[list[Indices]]:
    """Return the clusters. Each has parts, such as "price" and "fare", which hold the indices of their vectors."""
    centres = find_centres(vectors, weights, fewest_reviews(weights))
    if not len(centres):
        return []
    for _ in range(REFINEMENTS):
        parts = list_members(vectors, centres)
        centres = normalize(np.array([weights[part] @ vectors[part] for part in parts]))
    return merge_twins(vectors, weights, parts)
