from .canopy import segment_canopies
from .engine import Batch
from .spikes import measure_spikes

__all__ = ["Batch", "measure_spikes", "segment_canopies"]
