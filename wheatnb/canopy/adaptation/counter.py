"""A learnt correction to the network's map of ear centres, which can add ears as well as remove them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from wheatnb.canopy.network.counting import Ears, find_ears
from wheatnb.canopy.network.inference import View
from wheatnb.learn.runtime import session

INPUTS = ("ears", "middle", "encoder")


def counter_inputs(view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `INPUTS` of a counter, on grids of 4, 8 and 16 pixels.

    The network has learnt to ignore colour, which on one field is a good clue, so colour joins its features.
    """
    size = [side // 8 for side in view.image.shape[1::-1]]
    colour = view.seen.astype(np.float32) + 8
    total = cv2.transform(colour, np.ones((1, 3)))
    planes = [*cv2.split(colour / total[..., None] * 12 - 4), np.log(total) - 5.5]
    means, squares = (
        np.array([cv2.resize(plane**power, size, interpolation=cv2.INTER_AREA) for plane in planes])
        for power in (1, 2)
    )
    decoder = np.array([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in view.decoder])
    return view.ears, np.concatenate([decoder, means, np.sqrt((squares - means**2).clip(0))]), view.encoder


@dataclass(frozen=True, eq=False)
class Counter:
    """A small network, as ONNX, that turns `counter_inputs` into new ear maps; and the score that counts.

    Without a `graph`, the canopy network's own maps are read with that score.
    """

    graph: bytes | None
    threshold: float

    def find(self, view: View, shape: tuple[int, ...]) -> Ears:
        """The ears in an image of `shape`, from the canopy network's `view` of it."""
        if self.graph:
            feed = {name: grid[None] for name, grid in zip(INPUTS, counter_inputs(view), strict=True)}
            view = replace(view, ears=session(self.graph).run(None, feed)[0][0])
        return find_ears(view, shape, self.threshold)
