"""The `env` argument of the Python functions: an id, or a function that makes the environment."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self

from tuner.errors import InputError

type EnvArgument = str | Callable[..., Any]
MAX_ENVS = 100


class Environment(NamedTuple):
    id: str
    get_spec: Callable[[], Any] | None
    """Gives Gymnasium's `EnvSpec`, where another process could not look it up."""

    @classmethod
    def of(cls, env: EnvArgument) -> Self:
        if isinstance(env, str):
            # An id may have been registered by the calling script, which workers never run.
            spec = getattr(sys.modules.get("gymnasium"), "registry", {}).get(env)
            return cls(env, spec and (lambda: spec))
        if not callable(env):
            raise InputError(
                f"env must be an id, or a function that makes the environment, not {env!r:.80}."
            )
        from gymnasium.envs.registration import EnvSpec

        from tuner.config.base import FACTORY

        # Wrappers deep-copy the spec. A plain function keeps whatever `env` holds out of that.
        return cls(FACTORY, partial(EnvSpec, "factory", lambda **kwargs: env(**kwargs)))

    @classmethod
    def several(cls, envs: EnvArgument | Sequence[str]) -> list[Self]:
        """One environment, or ids in any order."""
        if isinstance(envs, str) or not isinstance(envs, Sequence):
            return [cls.of(envs)]
        if not (1 <= len(envs) <= MAX_ENVS and all(isinstance(env, str) for env in envs)):
            raise InputError(
                f"A list of environments must have 1 to {MAX_ENVS} ids, and no function."
            )
        return [cls.of(env) for env in sorted(set(envs))]

    def for_workers(self) -> Self:
        """The same, in a form that plain pickle can send and that is unpacked only when used."""
        if self.get_spec is None:
            return self
        import gymnasium as gym

        try:
            packed = _packed(self.get_spec())
        except Exception as error:
            raise InputError(
                f"The environment cannot be sent to workers: {error}. Have its function create "
                "such things, instead of taking them from outside."
            ) from None
        # It may be made of other environments that only this process has registered.
        others = {}
        for name, spec in gym.registry.items():
            with suppress(Exception):
                others[name] = _packed(spec)
        return self._replace(get_spec=partial(_unpacked, packed, others))


def _packed(spec: Any) -> bytes:
    import cloudpickle

    if str(spec.entry_point).startswith("__main__:"):  # a worker's __main__ is its own
        spec = copy(spec)
        spec.entry_point = resolve_name(spec.entry_point)
    return bytes(cloudpickle.dumps(spec))


def _unpacked(packed: bytes, others: dict[str, bytes]) -> Any:
    import cloudpickle
    import gymnasium as gym

    for name in others.keys() - gym.registry.keys():
        with suppress(Exception):  # if it is needed, making it will say that it is missing
            gym.registry[name] = cloudpickle.loads(others[name])
    return cloudpickle.loads(packed)
