from .held_out import models_by_plot
from .images import score_images
from .points import ears_at, operator_agreement, points_from_masks, read_points, score_points
from .scores import best_ear_labels, confusion, pixel_scores, pooled_scores

__all__ = [
    "best_ear_labels",
    "confusion",
    "ears_at",
    "models_by_plot",
    "operator_agreement",
    "pixel_scores",
    "points_from_masks",
    "pooled_scores",
    "read_points",
    "score_images",
    "score_points",
]
