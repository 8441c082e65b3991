"""The training config of rsl_rl 5.x as YAML, in both directions."""

import math
from typing import Any

from tuner.config import Hyperparams
from tuner.config.base import NETWORKS
from tuner.config.ppo import MAX_ADAPTIVE_RATE
from tuner.errors import InputError
from tuner.formats.settings import Imported, Settings, activation, network, shown
from tuner.formats.targets import Exported, Target
from tuner.yaml_file import to_yaml

_ALGORITHM = {
    "batch_count": ("num_mini_batches", 4),
    "clip_ratio": ("clip_param", 0.2),
    "entropy_coeff": ("entropy_coef", 0.01),
    "epoch_count": ("num_learning_epochs", 5),
    "gae_lambda": ("lam", 0.95),
    "gamma": ("gamma", 0.99),
    "gradient_clip": ("max_grad_norm", 1.0),
    "learning_rate": ("learning_rate", 1e-3),
    "schedule": ("schedule", "adaptive"),
    "target_kl": ("desired_kl", 0.01),
    "value_clipping": ("use_clipped_value_loss", True),
    "value_coeff": ("value_loss_coef", 1.0),
}
"""By our name: theirs, and their default."""
_NO_EFFECT = """check_for_nan class_name device env_id experiment_name logger run_name save_interval
    seed *_project"""


def _to_config(algo: str, hyperparams: Hyperparams) -> dict[str, Any]:
    ours = hyperparams.flat()
    if not (ours["actor_hidden_dims"] and ours["critic_hidden_dims"]):
        raise InputError("rsl_rl's networks need a hidden layer.")
    if ours["schedule"] == "adaptive":  # tuner never starts above it, and rsl_rl would
        ours["learning_rate"] = min(ours["learning_rate"], MAX_ADAPTIVE_RATE)
    else:
        ours["schedule"] = "fixed"
    models = {
        name: {
            "class_name": "MLPModel",
            "hidden_dims": ours[f"{name}_hidden_dims"],
            "activation": ours[f"{name}_activations"][0].replace("linear", "identity"),
            "obs_normalization": ours[f"{name}_input_normalization"],
        }
        for name in NETWORKS
    }
    models["actor"]["distribution_cfg"] = {
        "class_name": "GaussianDistribution",
        "init_std": ours["actor_noise_std"],
        "std_type": "log",
    }
    algorithm = {theirs: ours[name] for name, (theirs, _) in _ALGORITHM.items()}
    return {
        "num_envs": ours["environment_count"],
        "num_steps_per_env": ours["num_steps_per_env"],
        "max_iterations": math.ceil(ours["total_steps"] / hyperparams.rollout_size),
        "save_interval": 100,
        "obs_groups": {name: ["policy"] for name in NETWORKS},
        "algorithm": {"class_name": "PPO", **algorithm},
        **models,
    }


def from_config(algo: str, config: Any) -> Imported:
    settings = Settings(config)
    settings.ignore(_NO_EFFECT)
    for key, ours in [("algorithm", "PPO"), *((name, "MLPModel") for name in NETWORKS)]:
        if not (kind := settings.take(f"{key}.class_name", ours)).endswith(ours):
            raise InputError(f"Its {key} is {shown(kind)}, and tuner reads only {ours}.")
    settings.assume("algorithm.optimizer", "adam", "adam", "tuner uses Adam")
    settings.assume(
        "algorithm.normalize_advantage_per_mini_batch", False, False, "tuner does it by rollout"
    )
    noise, gaussian = "actor.distribution_cfg", "GaussianDistribution"
    settings.assume(f"{noise}.class_name", gaussian, gaussian, "tuner's is Gaussian")
    settings.assume(f"{noise}.std_type", "log", "scalar", "tuner learns the logarithm")
    groups: dict[str, Any] = settings.take("obs_groups", {})
    if len(set(map(shown, groups.values()))) > 1:
        settings.notes.append("obs_groups differ, but tuner's actor and critic observe the same.")
    if settings.is_null("algorithm.desired_kl"):  # with which it never adapts
        settings.put("algorithm", settings.any("algorithm") | {"schedule": "fixed"})
    if "num_envs" not in settings:
        settings.notes.append("It has no num_envs, so environment_count is 64.")
    count, length = settings.count("num_envs", 64), settings.count("num_steps_per_env", 24)
    rollout = count * length if "max_iterations" in settings else 1
    values = {
        "environment_count": count,
        "num_steps_per_env": length,
        "total_steps": rollout * settings.steps("max_iterations"),
        "action_scaling": False,
        "actor_noise_std": settings.take(f"{noise}.init_std", 1.0),
        "reward_normalization": False,
        **{name: settings.take(f"algorithm.{k}", v) for name, (k, v) in _ALGORITHM.items()},
    }
    for name in NETWORKS:
        dims = settings.take(f"{name}.hidden_dims", [256, 256, 256])
        normalized = settings.take(f"{name}.obs_normalization", False)
        kind = activation(settings, f"{name}.activation", "elu")
        values |= network(name, dims, kind, normalized=normalized)
    return settings.finish(algo, values)


TARGET = Target(
    "rsl_rl",
    _to_config,
    from_config,
    {
        "ppo": "Its actions are continuous and unclipped, its initial weights are not orthogonal, "
        "and it clips the actor's and the critic's gradients separately."
    },
)


def to_rsl_rl(document: dict[str, Any]) -> Exported:
    config, notes = TARGET.export(document)
    return Exported.with_comments(to_yaml({"env_id": document["env"]} | config), notes)
