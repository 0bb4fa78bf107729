"""The colour-blind-safe palette of Okabe and Ito."""

from wheatnb.data.masks import EAR, LEAF, SOIL

PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#F0E442"]
CLASS_COLOURS = {SOIL: "#333333", EAR: "#E69F00", LEAF: "#0072B2"}
