"""Tell which of the found spikes cross each other or are branched."""

from dataclasses import replace

import numpy as np

from wheatnb.spikes.finder.maps import CLOSE_LENGTH, STRIDE
from wheatnb.spikes.finder.spike import OK, TANGLED, FoundSpike
from wheatnb.spikes.segmenter.upright import crop_around


def mark_tangles(spikes: list[FoundSpike]) -> list[FoundSpike]:
    """Give `TANGLED` to each spike that seems whole, but runs into another spike or has a branch.

    Two spikes that cross at their middles are one bump on the map of middles, so only one is found. The other
    shows as a stray body on both sides of it, and is added here.
    """
    marked, added = [], list[FoundSpike]()
    for spike in spikes:
        stray = _stray_body(spike, spikes + added)
        meets = any(spike.distance(other.axis).min() < 0.4 for other in spikes if other is not spike)
        marked.append(
            replace(spike, status=TANGLED) if spike.status == OK and (meets or len(stray)) else spike
        )
        if len(stray) and 0.25 < np.mean(spike.crop.to_crop(stray, (1, 1))[:, 0] > 0.5) < 0.75:
            middle, half = stray.mean(axis=0), crop_around(stray).up * spike.length / 2
            added.append(FoundSpike(middle - half, middle, middle + half, spike.width, status=TANGLED))
    return marked + added


def _stray_body(spike: FoundSpike, spikes: list[FoundSpike]) -> np.ndarray:
    """The (N, 2) points of body beside a spike that belong to none of `spikes`; none if they are only few."""
    stray = spike.around[spike.distance(spike.around) < 1.8]
    for one in spikes:
        stray = stray[one.distance(stray) > 0.9]
    area = len(stray) * (spike.length / CLOSE_LENGTH * STRIDE) ** 2
    # The bundled awns of a slender spike can pass for a little body, and a field is full of other ears.
    return stray if area > 0.8 * max(spike.width, spike.length / 9) ** 2 and not spike.in_field else stray[:0]
