"""Drawn broad-leaved weeds. The training photos have almost none, and their lobed leaves look like ears."""

import cv2
import numpy as np

_FINE = 2  # Weeds are drawn this much larger, and then reduced.


def random_weeds(size: int, green: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A few rosettes near the RGB colour `green`, as (size, size, 3) uint8 paint and float32 cover."""
    side = _FINE * size
    paint, cover = np.zeros((side, side, 3), np.uint8), np.zeros((side, side), np.uint8)
    colour = green * rng.uniform(0.9, 1.7) * np.exp(rng.normal((0.08, 0, -0.1), (0.12, 0.04, 0.2)))
    reach, lobes = _FINE * np.exp(rng.uniform(np.log(16), np.log(100))), int(rng.choice((0, 2, 3, 4, 6)))
    plumpness = rng.uniform(0.45, 0.9)

    def blade(start: np.ndarray, angle: float, length: float, shade: float) -> None:
        end = start + length * np.array([np.cos(angle), np.sin(angle)])
        shape = (
            ((start + end) / 2).tolist(),
            (length, length * plumpness * rng.uniform(0.7, 1.1)),
            np.degrees(angle),
        )
        cv2.ellipse(paint, shape, (colour * shade).tolist(), -1)
        cv2.ellipse(paint, shape, (colour * shade * rng.uniform(0.55, 1.15)).tolist(), 2)
        cv2.line(paint, start.astype(int), end.astype(int), (colour * shade * rng.uniform(0.7, 1.3)).tolist())
        for thickness in (-1, 2):
            cv2.ellipse(cover, shape, 255, thickness)

    for middle in rng.uniform(0, side, (rng.integers(1, 7), 2)):
        for angle in rng.uniform(0, 2 * np.pi, rng.integers(2, 12)):
            length, shade = reach * rng.uniform(0.5, 1.2), np.exp(rng.normal(0, 0.18))
            way = length * np.array([np.cos(angle), np.sin(angle)])
            for canvas, ink in ((paint, (colour * shade).tolist()), (cover, 255)):
                cv2.line(canvas, middle.astype(int), (middle + 0.7 * way).astype(int), ink, 2)
            for along in np.linspace(0.25, 0.7, lobes):
                for turn in (-1, 1) * rng.uniform(0.6, 1.4, 2):
                    blade(
                        middle + along * way,
                        angle + turn,
                        length * rng.uniform(0.2, 0.4),
                        shade * rng.normal(1, 0.08),
                    )
            blade(middle + (0.65 if lobes else 0.3) * way, angle, length * (0.4 if lobes else 0.7), shade)
    paint, alpha = (cv2.resize(plane, (size, size), interpolation=cv2.INTER_AREA) for plane in (paint, cover))
    cells = (size // rng.integers(5, 20), size // 2, size)
    relief = sum(cv2.resize(rng.normal(0, rng.uniform(0, 0.12), (n, n)), (size, size)) for n in cells)
    # Blurring mixes the rim with black, which dividing by the cover undoes.
    soft = rng.uniform(0.4, 1.3)
    lit, share = (
        cv2.GaussianBlur(plane.astype(np.float32), (0, 0), soft)
        for plane in (paint * np.exp(relief)[..., None], alpha / 255)
    )
    return (lit / np.maximum(share, 0.01)[..., None]).clip(0, 255).astype(np.uint8), share
