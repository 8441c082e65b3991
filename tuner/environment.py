"""The `env` argument of the Python functions: an id, or a function that makes the environment."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias

from tuner.errors import InputError

EnvArgument: TypeAlias = str | Callable[..., Any]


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

    def for_workers(self) -> Self:
        """The same, in a form that plain pickle can send and that is unpacked only when used."""
        if self.get_spec is None:
            return self
        import cloudpickle

        try:
            packed = cloudpickle.dumps(self.get_spec())
        except Exception as error:
            raise InputError(
                f"The environment cannot be sent to workers: {error}. Have its function create "
                "such things, instead of taking them from outside."
            ) from None
        return self._replace(get_spec=partial(cloudpickle.loads, packed))
