"""Making one Gymnasium environment, as the user described it."""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from tuner.config.wrappers import WrapperCall
from tuner.envs import seals
from tuner.errors import InputError, did_you_mean

# Their statistics would stay behind in the training environments, so a policy would be scored and
# saved without them.
_OWN_SETTING = {
    gym.wrappers.NormalizeObservation: "actor_input_normalization",
    gym.wrappers.NormalizeReward: "reward_normalization or reward_scale",
}


@dataclass(frozen=True)
class Recipe:
    id: str
    gym_kwargs: Mapping[str, Any] = field(default_factory=dict)
    wrappers: Sequence[str] = ()
    get_spec: Callable[[], EnvSpec] | None = None
    """For an environment that this process cannot look up by its id."""

    def make(self) -> gym.Env[Any, Any]:
        if ":" in self.id:
            _allow_local_modules()
        with warnings.catch_warnings():
            # v4 is a deliberate choice, and `check_env` refuses an id with no version.
            warnings.filterwarnings("ignore", ".*(is out of date|Using the latest versioned)")
            warnings.filterwarnings("ignore", ".*Overriding environment")  # one that was sent here
            env = gym.make(
                self._spec or self.id, **{"disable_env_checker": True, **self.gym_kwargs}
            )
        for text in self.wrappers:
            env = _wrapped(env, text)
        for layer in _layers(env):
            for kind, setting in _OWN_SETTING.items():
                if isinstance(layer, kind):
                    raise InputError(
                        f"Leave out the {kind.__name__} wrapper: evaluation and the saved policy "
                        f"would lack its statistics. The hyperparameter {setting} does its job."
                    )
        return env

    @cached_property
    def _spec(self) -> EnvSpec | None:
        return seals.spec_of(self.id) or (self.get_spec() if self.get_spec else None)


def has_time_limit(env: gym.Env[Any, Any]) -> bool:
    return any(isinstance(layer, gym.wrappers.TimeLimit) for layer in _layers(env))


def plain_module(env: gym.Env[Any, Any]) -> str | None:
    """The module of the environment's class, if it is that class as registered and no more."""
    kind, spec = type(env.unwrapped), env.spec
    if spec is None or spec.additional_wrappers:
        return None
    is_class = spec.entry_point == f"{kind.__module__}:{kind.__name__}"  # a function may change it
    return kind.__module__ if is_class else None


def _layers(env: gym.Env[Any, Any]) -> list[gym.Env[Any, Any]]:
    """The wrappers from the outside in, and then the environment itself."""
    return [env, *_layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def _wrapped(env: gym.Env[Any, Any], text: str) -> gym.Env[Any, Any]:
    name, args, kwargs = WrapperCall.parse(text)
    if ":" in name:
        _allow_local_modules()
    elif name not in gym.wrappers.__all__:
        raise InputError(
            f"Gymnasium has no wrapper {name}. {did_you_mean(name, gym.wrappers.__all__)} "
            "Write one of your own as module:Class."
        )
    try:
        kind = resolve_name(name if ":" in name else f"gymnasium.wrappers:{name}")
        if not (isinstance(kind, type) and issubclass(kind, gym.Wrapper)):
            raise TypeError("it is not a subclass of gymnasium.Wrapper")
        return kind(env, *args, **kwargs)
    except Exception as error:
        raise InputError(f"Cannot apply the wrapper {text}: {str(error) or repr(error)}") from None


def _allow_local_modules() -> None:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
