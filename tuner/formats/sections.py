"""Reading an entry of `ppo_hyperparams` or `sac_hyperparams`: ours, or the early rsl_rl's.

Both have three sections, and mostly the same names. Only ours have `mixed_precision`.
"""

from typing import Any

from tuner.config import model_for
from tuner.config.base import NETWORKS
from tuner.config.ppo import MAX_ADAPTIVE_RATE
from tuner.formats.settings import Imported, Settings, network, shown

_ALWAYS: dict[str, dict[str, Any]] = {
    "ppo": {
        "action_scaling": False,
        "epoch_count": 1,
        "reward_normalization": False,
        "value_clipping": True,
    },
    "sac": {
        "action_scaling": True,
        "actor_delay": 1,
        "auto_alpha": True,
        "critic_layer_norm": False,
        "initial_target_entropy": None,
        "reward_floor": None,
        "reward_scale": 1.0,
        "schedule": "fixed",
        "target_entropy": None,
        "warmup_actions": "policy",
    },
}
"""What rsl_rl does, in settings that it lacks."""
_UNLESS_GIVEN: dict[str, dict[str, Any]] = {
    "ppo": {
        "actor_noise_std": 1.0,
        "clip_ratio": 0.2,
        "entropy_coeff": 0.0,
        "gae_lambda": 0.95,
        "gradient_clip": 1.0,
        "learning_rate": 1e-3,
        "schedule": "fixed",
        "target_kl": 0.01,
        "value_coeff": 1.0,
    },
    "sac": {
        "actor_lr": 1e-4,
        "alpha": 0.2,
        "alpha_lr": 1e-3,
        "batch_size": 1,
        "critic_lr": 1e-3,
        "polyak": 0.995,
        "return_steps": 1,
        "storage_initial_size": 0,
        "storage_size": 100_000,
    },
}


def from_sections(algo: str, entry: Any) -> Imported:
    settings = Settings(entry)
    if "agent_kwargs.mixed_precision" in settings or algo not in _ALWAYS:
        return Imported(algo, model_for(algo).parse(entry), [])

    settings.ignore("*.device *.benchmark")
    defaults = _UNLESS_GIVEN[algo] | {"batch_count": 1, "gamma": 0.99}
    for name in NETWORKS:
        defaults |= network(name, [256, 256], "relu", normalized=False)
    missing = {k: v for k, v in defaults.items() if f"agent_kwargs.{k}" not in settings}
    settings.notes += [f"{name} is not given, and is {shown(v)}." for name, v in missing.items()]
    values = {name: settings.take(f"agent_kwargs.{name}", v) for name, v in defaults.items()}
    values |= {name: settings.any(f"agent_kwargs.{name}", v) for name, v in _ALWAYS[algo].items()}
    values |= {
        "environment_count": settings.count("env_kwargs.environment_count", 1),
        "gym_kwargs": settings.take("env_kwargs.gym_kwargs", {}),
        "num_steps_per_env": settings.count("runner_kwargs.num_steps_per_env", 1),
        "total_steps": settings.steps("runner_kwargs.total_steps"),
    }
    if algo == "sac":
        settings.assume("agent_kwargs.gradient_clip", None, 1, "tuner's SAC clips no gradients")
        settings.assume(
            "agent_kwargs.action_max", None, 100, "tuner takes the environment's bounds"
        )
        values["tau"] = round(1 - values.pop("polyak"), 12)
        values["buffer_size"] = values.pop("storage_size")
        values["learning_starts"] = values.pop("storage_initial_size")
    elif values["schedule"] == "adaptive" and values["learning_rate"] > MAX_ADAPTIVE_RATE:
        settings.notes.append(
            f"learning_rate is {values['learning_rate']}, which rsl_rl lowers to "
            f"{MAX_ADAPTIVE_RATE} before its first step. So it is {MAX_ADAPTIVE_RATE}."
        )
        values["learning_rate"] = MAX_ADAPTIVE_RATE
    settings.notes.append("rsl_rl has other initial weights, and does not clip actions to bounds.")
    return settings.finish(algo, values)
