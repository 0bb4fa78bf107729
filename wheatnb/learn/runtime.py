"""ONNX Runtime on the CPU, for the networks of both pipelines."""

import os
import warnings
from functools import lru_cache
from io import BytesIO
from typing import Any

from wheatnb.cores import free_cores


def import_runtime() -> Any:
    """Import ONNX Runtime so that it neither stores a device id nor reports to Microsoft."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows' own tracing, and if it was imported before
    return onnxruntime


def onnx_graph(network: Any, example: Any, outputs: list[str], free_axes: dict[int, str]) -> bytes:
    """Trace a PyTorch network, whose input is ``image`` unless `example` is a dict of inputs by name.

    `free_axes` may have any length.
    """
    import torch

    inputs = example if isinstance(example, dict) else {"image": example}
    axes = {
        name: {axis: f"{name}_{what}" for axis, what in free_axes.items()} for name in [*inputs, *outputs]
    }
    file = BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of this exporter's age, and of shapes that it fixes
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def session(graph: bytes) -> Any:
    """A session for a graph, kept for the next call. It uses the `free_cores`."""
    return _session(graph, free_cores())


def release_memory() -> None:
    """Give back the working memory that ONNX Runtime keeps between images."""
    _session.cache_clear()


@lru_cache(maxsize=6)
def _session(graph: bytes, threads: int) -> Any:
    onnxruntime = import_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would reserve a block for every size of image.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
