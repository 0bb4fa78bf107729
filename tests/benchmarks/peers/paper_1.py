"""Paper 1 as a plain scikit-image and scikit-learn script: python paper_1.py MODEL OUT IMAGE..."""

import csv
import pickle
import sys
from pathlib import Path

import numpy as np
from skimage import color, io, segmentation
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

FRAME_PIXELS = 2560 * 2048


def means(labels, planes):
    sizes = np.bincount(labels.ravel())
    return np.column_stack([np.bincount(labels.ravel(), plane.ravel()) / sizes for plane in planes])


def describe(image):
    count = max(1, round(1500 * image[..., 0].size / FRAME_PIXELS))
    labels = segmentation.slic(image, count, compactness=10, max_num_iter=30, start_label=0)
    colour = means(labels, np.moveaxis(image, 2, 0)) / 255 + 1e-9
    return labels, np.hstack([colour / colour.sum(axis=1, keepdims=True), color.rgb2hsv(colour)])


def train(pairs):
    X, y = [], []
    for image, mask in pairs:
        labels, features = describe(image)
        X.append(features)
        y.append(means(labels, [mask == code for code in range(3)]).argmax(axis=1))
    return make_pipeline(StandardScaler(), SVC(C=100, gamma=0.1)).fit(np.vstack(X), np.concatenate(y))


def measure(path, model):
    labels, features = describe(io.imread(path))
    mask = model.predict(features).astype(np.uint8)[labels]
    return mask, {"ear_ratio": np.mean(mask == 1), "plant_cover": np.mean(mask > 0)}


if __name__ == "__main__":
    saved, out, *paths = map(Path, sys.argv[1:])
    model = pickle.loads(saved.read_bytes())
    out.mkdir()
    with (out / "canopy.csv").open("w", newline="") as table:
        for path in paths:
            mask, traits = measure(path, model)
            io.imsave(out / f"{path.stem}.png", mask, check_contrast=False)
            csv.writer(table).writerow([path.name, *traits.values()])
