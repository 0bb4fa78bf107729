"""An IPython extension that makes an unattended run fail when a widget's callback raises.

ipywidgets shows such an error inside the widget and lets the cell succeed, so papermill never sees it.
"""

import sys
from typing import Any

from IPython import get_ipython


def unattended() -> bool:
    """Whether nobody can work a widget: under papermill, which allows no input, or outside a kernel."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is None or not kernel.get_parent("shell").get("content", {}).get("allow_stdin", True)


def load_ipython_extension(shell: Any) -> None:
    """After each unattended cell, repeat as the cell's own output any error that was only shown."""
    seen = getattr(sys, "last_value", None)

    def repeat_hidden_error(result: Any) -> None:
        nonlocal seen
        error = getattr(sys, "last_value", None)  # IPython sets it whenever it shows a traceback.
        if error is not None and error is not seen and result and result.success and unattended():
            shell.showtraceback((type(error), error, error.__traceback__))
        seen = error

    shell.events.register("post_run_cell", repeat_hidden_error)


def fail_on_callback_errors() -> None:
    """Load this extension into the running kernel, if there is one."""
    if shell := get_ipython():
        shell.extension_manager.load_extension(__name__)
