"""CUDA graphs, with which one launch starts a whole update's kernels."""

import gc
from collections.abc import Callable
from functools import cache

import torch


def cuda_graph(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Do `work`, and return a function that does it again."""
    usual, aside = torch.cuda.current_stream(device), _capture_stream(device)
    graph = torch.cuda.CUDAGraph()
    aside.wait_stream(usual)
    with torch.cuda.stream(aside):
        work()  # capturing runs nothing, and cuBLAS must have seen the stream before
        gc.disable()  # freeing an earlier run's graph would spoil the capture
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            work()
        finally:
            graph.capture_end()
            gc.enable()
    usual.wait_stream(aside)
    return graph.replay


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """The default stream cannot be captured. cuBLAS keeps a workspace for each other one."""
    return torch.cuda.Stream(device)
