from .canopy_set import canopy_data, write_canopies
from .spike_set import spike_data, write_spikes

__all__ = ["canopy_data", "spike_data", "write_canopies", "write_spikes"]
