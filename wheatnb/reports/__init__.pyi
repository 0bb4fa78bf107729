from .notebooks import init_folder, run_notebooks

__all__ = ["init_folder", "run_notebooks"]
