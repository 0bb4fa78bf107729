from . import checkpoints
from .computer import check_computer
from .feedback import Checker
from .guide import write_labelling_guide
from .students import init_workshop

__all__ = ["Checker", "check_computer", "checkpoints", "init_workshop", "write_labelling_guide"]
