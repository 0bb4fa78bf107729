"""Paper 2 as a plain OpenCV and Ultralytics script: python paper_2.py OUT IMAGE...

No YOLOv8s-seg that knows spikelets is published, so this one has random weights and keeps its `SPIKELETS`
best guesses. That costs the same as a trained one that finds so many, but its count means nothing.
"""

import csv
import os
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

SPIKELETS = 10  # in a frontal view


def ultralytics():
    """Import it so that it stays offline, and with every core, which it would otherwise give up."""
    config = Path(tempfile.gettempdir(), "wheatnb-bench-ultralytics")
    config.mkdir(exist_ok=True)
    os.environ.update(
        YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=str(config)
    )
    import torch

    threads = torch.get_num_threads()
    import ultralytics

    ultralytics.utils.NUM_THREADS = ultralytics.utils.torch_utils.NUM_THREADS = threads
    cv2.setNumThreads(threads)
    return ultralytics


def load():
    model = ultralytics().YOLO("yolov8s-seg.yaml")
    head = model.model.model[-1]
    for layer in (head.proto.cv3.bn, *(branch[-1] for branch in head.cv4)):
        layer.bias.data.fill_(1)  # Each mask fills its box. An empty one would be dropped.
    return model


def measure(path, model):
    image = cv2.imread(str(path))
    light = cv2.threshold(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 0, 255, cv2.THRESH_OTSU)[1]
    frame = max(cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)[
        :, 0
    ]
    corners = frame[[(frame @ way).argmax() for way in ((-1, -1), (1, -1), (1, 1), (-1, 1))]]
    side = min(image.shape[:2])
    square = np.float32([(0, 0), (side, 0), (side, side), (0, side)])
    flat = cv2.warpPerspective(image, cv2.getPerspectiveTransform(np.float32(corners), square), (side, side))
    (found,) = model.predict(flat, imgsz=640, retina_masks=True, conf=1e-6, max_det=SPIKELETS, verbose=False)
    outlines = found.masks.xy
    return {"spikelets": len(outlines), "length": float(np.ptp(np.vstack(outlines)[:, 1]))}


if __name__ == "__main__":
    out, *paths = map(Path, sys.argv[1:])
    model = load()
    out.mkdir()
    with (out / "spikes.csv").open("w", newline="") as table:
        csv.writer(table).writerows([path.name, *measure(path, model).values()] for path in paths)
