"""Stable-Baselines3's arguments, in both directions. RL Zoo's entries are made of them.

An entry is a dict with Zoo's keys, in which a class is its dotted name.
"""

import math
from typing import Any

from tuner.config import Hyperparams
from tuner.errors import InputError
from tuner.formats.settings import (
    Imported,
    Settings,
    activation,
    converted,
    minibatch_count,
    network,
    shown,
)

NAME = "Stable-Baselines3"
DIFFERENCES = {
    "ppo": "It normalises advantages by minibatch, and trains on a remainder that tuner drops.",
    "sac": "Its initial weights are not orthogonal, and a linear schedule lowers alpha_lr too.",
}
_CLASSES = {
    "elu": "ELU",
    "linear": "Identity",
    "relu": "ReLU",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
}
_SAME = {
    "ppo": {
        "num_steps_per_env": ("n_steps", 2048),
        "epoch_count": ("n_epochs", 10),
        "gamma": ("gamma", 0.99),
        "gae_lambda": ("gae_lambda", 0.95),
        "entropy_coeff": ("ent_coef", 0.0),
        "value_coeff": ("vf_coef", 0.5),
        "gradient_clip": ("max_grad_norm", 0.5),
    },
    "sac": {
        "batch_size": ("batch_size", 256),
        "buffer_size": ("buffer_size", 1_000_000),
        "gamma": ("gamma", 0.99),
        "learning_starts": ("learning_starts", 100),
        "return_steps": ("n_steps", 1),
        "tau": ("tau", 0.005),
    },
}
"""By our name: theirs, and their default."""
_NO_EFFECT = """device env_id monitor_kwargs optimize_memory_usage seed stats_window_size
    tensorboard_log verbose sde_sample_freq use_sde_at_warmup policy_kwargs.use_expln
    policy_kwargs.share_features_extractor policy_kwargs.normalize_images"""


def to_entry(algo: str, hyperparams: Hyperparams) -> dict[str, Any]:
    ours = hyperparams.flat()
    rate = ours["learning_rate" if algo == "ppo" else "actor_lr"]
    networks = {"pi": "actor_hidden_dims", "vf" if algo == "ppo" else "qf": "critic_hidden_dims"}
    hidden = [*ours["actor_activations"][:-1], *ours["critic_activations"][:-1], "tanh"]
    policy: dict[str, Any] = {
        "net_arch": {theirs: ours[name] for theirs, name in networks.items()},
        "activation_fn": f"nn.{_CLASSES[hidden[0]]}",
    }
    normalize = {
        "norm_obs": ours["actor_input_normalization"],
        "norm_reward": ours.get("reward_normalization", False),
    }
    entry = {
        "n_timesteps": ours["total_steps"],
        "n_envs": ours["environment_count"],
        "normalize": normalize if any(normalize.values()) else False,
        "env_kwargs": ours["gym_kwargs"],
        "wrappers": ours["wrappers"],
        "policy": "MlpPolicy",
        "learning_rate": f"lin_{rate}" if ours["schedule"] == "linear" else rate,
        **{theirs: ours[name] for name, (theirs, _) in _SAME[algo].items()},
    }
    if algo == "ppo":
        entry["batch_size"] = max(math.ceil(hyperparams.rollout_size / ours["batch_count"]), 2)
        entry["clip_range"] = ours["clip_ratio"]
        policy["log_std_init"] = math.log(ours["actor_noise_std"])
    else:
        entry["train_freq"], entry["gradient_steps"] = (
            ours["num_steps_per_env"],
            ours["batch_count"],
        )
        entry["ent_coef"] = f"auto_{ours['alpha']}" if ours["auto_alpha"] else ours["alpha"]
        entry["target_entropy"] = "auto" if (e := ours["target_entropy"]) is None else e
    return entry | {"policy_kwargs": policy}


def from_entry(algo: str, settings: Settings) -> Imported:
    policy = settings.take("policy", "MlpPolicy")
    if policy.lower() not in ("mlppolicy", "multiinputpolicy"):
        raise InputError(f"Its policy is {shown(policy)}, and tuner has only MlpPolicy.")
    settings.ignore(_NO_EFFECT)
    settings.assume("use_sde", False, False, "tuner explores with plain Gaussian noise")
    rate, decays = _scheduled(settings, "learning_rate", 3e-4)
    normalized, scaled = _normalization(settings)
    values: dict[str, Any] = {
        "environment_count": settings.count("n_envs", 1),
        "total_steps": settings.steps("n_timesteps"),
        "gym_kwargs": settings.take("env_kwargs", {}),
        "wrappers": settings.take("wrappers", []),
        "schedule": "linear" if decays else "fixed",
        **{name: settings.take(*theirs) for name, theirs in _SAME[algo].items()},
    }
    kind = activation(settings, "policy_kwargs.activation_fn", "tanh" if algo == "ppo" else "relu")
    for name, dims in zip(("actor", "critic"), _widths(algo, settings), strict=True):
        values |= network(name, dims, kind, normalized=normalized)
    if algo == "ppo":
        return settings.finish(algo, values | _ppo(settings, values, rate, scaled))
    if scaled:
        settings.notes.append("normalize scales rewards, which tuner's SAC does not.")
    return settings.finish(algo, values | _sac(settings, values, rate))


def _ppo(settings: Settings, values: dict[str, Any], rate: float, scaled: bool) -> dict[str, Any]:
    clip, decays = _scheduled(settings, "clip_range", 0.2)
    if decays:
        settings.notes.append(f"clip_range falls to zero, but in tuner it stays at {clip}.")
    settings.assume("normalize_advantage", True, True, "tuner normalises advantages")
    settings.assume("policy_kwargs.ortho_init", True, True, "tuner's weights start orthogonal")
    settings.assume("target_kl", None, None, "tuner never ends its epochs early")
    settings.assume("clip_range_vf", None, None, "tuner's value_clipping differs, and is off")
    rollout = values["environment_count"] * values["num_steps_per_env"]
    log_std = min(settings.take("policy_kwargs.log_std_init", 0.0), 100)
    return {
        "action_scaling": False,
        "actor_noise_std": float(f"{math.exp(log_std):.12g}"),
        "batch_count": minibatch_count(settings, "batch_size", 64, rollout),
        "clip_ratio": clip,
        "learning_rate": rate,
        "reward_normalization": scaled,
        "target_kl": 0.01,
        "value_clipping": False,
    }


def _sac(settings: Settings, values: dict[str, Any], rate: float) -> dict[str, Any]:
    settings.assume("policy_kwargs.n_critics", 2, 2, "tuner has two critics")
    settings.assume("target_update_interval", 1, 1, "tuner moves its targets in every update")
    match settings.any("train_freq", 1):
        case [count, "episode"]:
            raise InputError(f"train_freq is {shown(count)} episodes, and tuner counts steps.")
        case [steps, "step"] | steps:
            cycle = converted("train_freq", steps, int)
    updates = settings.take("gradient_steps", 1)
    auto, _, alpha = str(given := settings.any("ent_coef", "auto")).partition("_")
    entropy = settings.any("target_entropy", "auto")
    return {
        "action_scaling": True,
        "actor_delay": 1,
        "alpha": converted("ent_coef", (alpha or 1) if auto == "auto" else given, float),
        "auto_alpha": auto == "auto",
        "batch_count": cycle * values["environment_count"] if updates == -1 else updates,
        "critic_layer_norm": False,
        "initial_target_entropy": None,
        "num_steps_per_env": cycle,
        "reward_floor": None,
        "reward_scale": 1.0,
        "target_entropy": None if entropy == "auto" else entropy,
        "warmup_actions": "uniform",
        **dict.fromkeys(("actor_lr", "critic_lr", "alpha_lr"), rate),
    }


def _scheduled(settings: Settings, key: str, default: float) -> tuple[float, bool]:
    """Its first value, and whether it falls to zero."""
    value = settings.any(key, default)
    decays = isinstance(value, str) and value.lower().startswith("lin_")
    return converted(key, value[4:] if decays else value, float), decays


def _normalization(settings: Settings) -> tuple[bool, bool]:
    """Of observations, and of rewards."""
    if not isinstance(given := settings.any("normalize", False), dict):
        return (converted("normalize", given, bool),) * 2
    settings.put("normalize", given)
    settings.ignore("normalize.gamma")  # Zoo replaces it with the learner's
    return settings.take("normalize.norm_obs", True), settings.take("normalize.norm_reward", True)


def _widths(algo: str, settings: Settings) -> tuple[list[Any], list[Any]]:
    critic, key = "vf" if algo == "ppo" else "qf", "policy_kwargs.net_arch"
    match settings.any(key, [64, 64] if algo == "ppo" else [256, 256]):
        case dict(parts) | [dict(parts)] if parts.keys() <= {"pi", critic}:
            actor_dims, critic_dims = (
                converted(key, parts.get(k, []), list) for k in ("pi", critic)
            )
            return actor_dims, critic_dims
        case list(dims):
            return dims, dims
        case other:
            raise InputError(f"{key} should be widths, or pi and {critic}, not {shown(other)}.")
