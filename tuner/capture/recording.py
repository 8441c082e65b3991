"""Writing down the tensor operations that a function performs."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from torch import Tensor
from torch.overrides import TorchFunctionMode

_QUESTIONS_OF_SHAPE = {"__get__", "__len__", "dim", "numel", "size"}


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    results: list[Tensor]
    allocates: bool
    """The results are new tensors. Otherwise the call writes to one of its arguments."""


class Recorder(TorchFunctionMode):
    """Collects the calls that compute something. A view is made once and stays true."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.places: list[int] = []
        """Of each call, among all that torch was asked, views and questions included."""
        self._asked = 0

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        name, results = func.__name__, list(tensors_in(result))
        in_place = name.endswith("_") and not name.endswith("__")
        if in_place or any(result is tensor for tensor in tensors_in(kwargs)):
            self.calls.append(Call(func, args, kwargs, results, allocates=False))
        elif not results:
            if name not in _QUESTIONS_OF_SHAPE:
                raise RuntimeError(f"A captured function cannot use {name}: it would not replay.")
        elif buffer_of(results[0]) not in map(buffer_of, tensors_in([args, kwargs])):
            self.calls.append(Call(func, args, kwargs, results, allocates=True))
        if len(self.calls) > len(self.places):
            self.places.append(self._asked)
        self._asked += 1
        return result


def buffer_of(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)
