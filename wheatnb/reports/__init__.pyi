from . import sections, text
from .export import export_trial
from .linking import link_photos
from .notebooks import init_folder, run_notebooks
from .sweeps import sweep
from .trial import analyse_trial, trial_design

__all__ = [
    "analyse_trial",
    "export_trial",
    "init_folder",
    "link_photos",
    "run_notebooks",
    "sections",
    "sweep",
    "text",
    "trial_design",
]
