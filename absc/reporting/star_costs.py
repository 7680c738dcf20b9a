"""Estimates how much the mean rating would rise without each topic's complaints."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats

LEVERAGE_ROWS = 10_000  # are computed at once, as each takes a dense row of the design


class StarCost(NamedTuple):
    """The rise of the mean rating, with its 95% interval."""

    stars: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0


class Regression(NamedTuple):
    """A least-squares fit.

    Args:
        covariance: The heteroscedasticity-consistent covariance of the coefficients (HC3).
        projection: It maps a contrast of the coefficients to itself only if the data determine that contrast.
    """

    coefficients: Any
    covariance: Any
    projection: Any


def indicators(columns: Sequence[Sequence[int]], size: int) -> Any:
    """Return a sparse (reviews, columns) matrix with a 1 for each review that a column lists."""
    reviews = np.concatenate([np.array(column, dtype=int) for column in columns])
    starts = np.cumsum([0, *map(len, columns)])
    return sparse.csc_array((np.ones(len(reviews)), reviews, starts), shape=(size, len(columns)))


def regress(design: Any, targets: Any) -> Regression:
    """Fit a sparse design. scikit-learn gives no covariance, and statsmodels needs the design as a dense array."""
    gram = (design.T @ design).toarray()
    inverse = np.linalg.pinv(gram, 1e-10, hermitian=True)
    coefficients = inverse @ (design.T @ targets)
    blocks = (design[start : start + LEVERAGE_ROWS] for start in range(0, len(targets), LEVERAGE_ROWS))
    leverages = np.concatenate([block.multiply(block @ inverse).sum(axis=1) for block in blocks])
    residuals = targets - design @ coefficients
    # A review that alone determines a coefficient has no residual, so it gets the variance of all the ratings.
    variances = np.where(leverages < 0.999, (residuals / np.maximum(1 - leverages, 0.001)) ** 2, targets.var())
    weighted = (design.T @ design.multiply(variances[:, None])).toarray()
    return Regression(coefficients, inverse @ weighted @ inverse, inverse @ gram)


def estimate_costs(
    ratings: Sequence[float | None],
    complaints: Sequence[Sequence[int]],
    other_complaints: Sequence[int],
    controls: Sequence[Sequence[int]],
) -> list[StarCost | None]:
    """Return the cost of each topic, or None where the ratings cannot tell it from the other columns.

    The rating is regressed on each topic's complaint and on having any complaint, because a review's first complaint
    usually takes more stars than its second. A topic's cost is the mean rise of the fitted ratings when its complaints
    are removed. The interval covers the uncertainty of both the coefficients and the topic's share.

    Args:
        ratings: Each review's rating. Reviews with None are left out.
        complaints: The reviews that complain of each topic.
        other_complaints: The reviews with a complaint that is in none of these topics.
        controls: Further sets of reviews to allow for, such as those that praise a topic.
    """
    size = len(ratings)
    targets = np.array(ratings, dtype=float)
    rated = np.flatnonzero(~np.isnan(targets))
    counts = indicators([*complaints, other_complaints], size).sum(axis=1)
    any_complaint = len(complaints)  # the column that follows the topics
    columns = [*complaints, np.flatnonzero(counts).tolist(), other_complaints, *controls, range(size)]
    design = indicators(columns, size).tocsr()[rated]
    fit = regress(design, targets[rated])

    def cost(column: int, reviews: Any) -> StarCost | None:
        is_only_complaint = counts[reviews[~np.isnan(targets[reviews])]] == 1
        contrast = np.zeros(len(columns))
        contrast[[column, any_complaint]] = -len(is_only_complaint), -is_only_complaint.sum()
        if not np.allclose(contrast @ fit.projection, contrast, atol=1e-3):
            return None
        rises = -fit.coefficients[column] - fit.coefficients[any_complaint] * is_only_complaint
        variance = contrast @ fit.covariance @ contrast + (rises**2).sum() - rises.sum() ** 2 / len(rated)
        margin = stats.t.ppf(0.975, len(rises) - 1) * np.sqrt(max(variance, 0))
        return StarCost(*(round(float(rises.sum() + shift) / len(rated), 6) + 0.0 for shift in (0, -margin, margin)))

    return [cost(column, np.array(reviews)) for column, reviews in enumerate(complaints)]
