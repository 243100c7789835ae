"""From a signature and a batch of origins to the arrays that `lstm` and `trees` take, in training and serving alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from egf_batch.features.batch import Batch
from egf_batch.features.blocks import (
    Kind,
    balance,
    bounded,
    calendar,
    comparisons,
    in_units,
    market,
    series,
    weather,
    wind,
)
from egf_batch.features.fits import Fits
from egf_batch.features.kernels import Kernels
from egf_batch.features.signature import Signature
from egf_batch.features.terms import term_names
from egf_batch.grid.arrays import Floats

BLOCK_OF = {
    name: block
    for module in (comparisons, market, calendar, weather, balance, wind, series)
    for block in module.BLOCKS
    for name in block.names
}


@dataclass(frozen=True)
class Features:
    """A forecast in MW is `anchor_mw + unit_mw * output`."""

    own: Floats  # [origin, series, lead, hour, feature]
    shared: Floats  # [origin, lead, hour, feature]
    anchor_mw: Floats  # [origin, series, lead, hour]
    unit_mw: Floats  # [origin, series, lead, 1]


def names_of(*kinds: Kind) -> tuple[str, ...]:
    return tuple(name for kind in kinds for name, block in BLOCK_OF.items() if block.kind == kind)


def full_signature() -> Signature:
    """All that this release can build, which is what a new model is trained on."""
    return Signature(own=names_of(Kind.COMPARISON, Kind.OWN), shared=names_of(Kind.SHARED), terms=term_names())


class FeatureBuilder:
    """The features of one stored model. Models of one version share the work."""

    def __init__(self, notes: dict[str, Any]) -> None:
        self.signature = Signature.stored(notes, "blocks", full_signature())
        self._kernels, self._with_weather = Kernels(notes["kernels"]), notes.get("learned_weather", False)

    def __call__(self, batch: Batch) -> tuple[Batch, Features]:
        """What the model sees of these origins, and its features of them."""
        seen = batch if self._with_weather else batch.without_weather()
        key = self.signature, self._kernels.key
        return seen, seen.once(key, lambda: build_features(seen, self.signature, self._kernels))


def build_features(batch: Batch, signature: Signature, kernels: Kernels) -> Features:
    """Exactly the features that the signature names, in its order. A block that it does not ask for is not built."""
    fits = Fits(batch.of_targets(signature.targets), kernels, signature.terms)
    origins, _, leads, hours = shape = fits.anchor_mw.shape

    def array(names: tuple[str, ...], shape: tuple[int, ...]) -> Floats:
        values = np.empty((len(names), *shape), np.float32)
        for row, name in enumerate(names):
            feature = fits.built(BLOCK_OF[name].build)[name]
            values[row] = in_units(feature, fits) if BLOCK_OF[name].kind == Kind.COMPARISON else feature
        return np.moveaxis(bounded(values), 0, -1)

    own, shared = array(signature.own, shape), array(signature.shared, (origins, leads, hours))
    return Features(own, shared, fits.anchor_mw, fits.unit_mw)
