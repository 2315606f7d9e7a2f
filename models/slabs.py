"""The kinds of effect that the default prior expects."""

from typing import NamedTuple


class SlabClass(NamedTuple):
    """One kind of effect.

    Coefficient k has the standard deviation ``scale * size / (1 + ((k - 1) / knee)**2) ** (decay / 2)``.

    Attributes
    ----------
    size, decay, knee : float
    weight : float
        The class's Dirichlet concentration.
    linear : float
        The prior probability of order 1, unless `beta` is given.
    """

    size: float
    decay: float = 0.0
    knee: float = 1.0
    weight: float = 1.0
    linear: float = 0.0


DEFAULT_CLASSES = (
    SlabClass(0.2, linear=1.0, weight=1.0),
    SlabClass(0.55, linear=1.0, weight=1.0),
    SlabClass(0.2, decay=3.0, knee=3.0, weight=0.5),
    SlabClass(0.4, decay=3.0, knee=3.0, weight=0.5),
    SlabClass(0.5, decay=3.0, knee=1.5, weight=0.5),
    SlabClass(0.2, decay=1.0, knee=12.0, weight=0.05),
    SlabClass(12.0, decay=4.0, knee=1.0, weight=0.03, linear=0.3),
)
# Thresholds and heaped values. Among many columns it would only fit noise, so it is for narrow tables.
WEAK_ROUGH_CLASS = SlabClass(0.07, decay=0.7, knee=3.0, weight=0.3)
# A weak and rough surface, a modest one, and a strong and smooth one.
PAIR_CLASSES = (
    SlabClass(0.04, decay=0.3, knee=2.0, weight=1.0, linear=0.05),
    SlabClass(0.1, decay=1.0, knee=2.0, weight=1.0, linear=0.2),
    SlabClass(0.3, decay=2.0, knee=1.5, weight=0.5, linear=0.3),
)
# Any steepness fits separable rows. With no class in between, chains would rarely pass to the largest and back.
HAZARD_CLASSES = (
    *DEFAULT_CLASSES[:-1],
    DEFAULT_CLASSES[-1]._replace(size=2.0, weight=0.5),
    DEFAULT_CLASSES[-1]._replace(weight=3e-4),
)
# A timid prior falls back on its first class, and weak lines could not part the classes of a few rows.
ODDS_CLASSES = (SlabClass(0.8, linear=1.0), HAZARD_CLASSES[0], *HAZARD_CLASSES[2:])
# A column has a coefficient for each class and function, so steep lines have a class apart from the dearer curves.
SEVERAL_ODDS_CLASSES = (
    *ODDS_CLASSES[:2],
    DEFAULT_CLASSES[3]._replace(weight=1.0),
    DEFAULT_CLASSES[5],
    SlabClass(2.0, linear=1.0, weight=0.5),
    SlabClass(1.0, decay=4.0, weight=0.25),
)
