"""Reading the imitation library's JSON for GAIL, whose generator is Stable-Baselines3's PPO."""

from typing import Any

from tuner.errors import InputError
from tuner.formats import sb3
from tuner.formats.settings import Imported, Settings, shown

UNSTATED_EPISODES = 100
_NO_EFFECT = """checkpoint_interval environment.gym_id environment.parallel logging seed
    policy_evaluation reward.add_std_alpha reward.ensemble_size reward.normalize_output_layer
    algorithm_kwargs.allow_variable_horizon algorithm_kwargs.demo_minibatch_size"""
_RUNNING_NORM = "RunningNorm"


def is_config(data: Any) -> bool:
    return isinstance(data, dict) and bool(data.keys() & {"algorithm_kwargs", "demonstrations"})


def from_imitation(algo: str, config: Any) -> Imported:
    settings = Settings(_with_class_names(config))
    settings.ignore(_NO_EFFECT)
    for key, ours in (("rl.rl_cls", "PPO"), ("reward.net_cls", "BasicRewardNet")):
        if (kind := settings.any(key, ours)) != ours:
            raise InputError(f"{key} is {shown(kind)}, and tuner reads GAIL with {ours}.")
    generator = sb3.from_entry("ppo", Settings(_generator(settings)))
    settings.notes += generator.notes

    episodes = settings.any("demonstrations.n_expert_demos", UNSTATED_EPISODES)
    settings.any("demonstrations")
    settings.notes.append(
        f"Its demonstrations are not fetched. --demos gives {episodes!s:.20} episodes."
    )
    normalized = not settings.is_null(key := "reward.net_kwargs.normalize_input_layer")
    if normalized:
        settings.assume(key, _RUNNING_NORM, _RUNNING_NORM, "tuner's statistics are cumulative")
    rollout = generator.hyperparams.rollout_size
    values = {
        "demo_batch_size": settings.take("algorithm_kwargs.demo_batch_size", 1024),
        "demo_episodes": episodes,
        "disc_hidden_dims": settings.take("reward.net_kwargs.hid_sizes", [32, 32]),
        "disc_input_noise": 0.0,
        "disc_input_normalization": normalized,
        "disc_lr": settings.take("algorithm_kwargs.disc_opt_kwargs.lr", 1e-3),
        "gen_replay_buffer_capacity": settings.any(
            "algorithm_kwargs.gen_replay_buffer_capacity", rollout
        ),
        "n_disc_updates_per_round": settings.take("algorithm_kwargs.n_disc_updates_per_round", 4),
        "stray_margin": None,
    }
    return settings.finish(algo, generator.hyperparams.flat() | values)


def _generator(settings: Settings) -> dict[str, Any]:
    """As an entry of RL Zoo's."""
    count, rollout = settings.count("environment.num_vec", 8), settings.count("rl.batch_size", 2048)
    if rollout % count:
        raise InputError(f"rl.batch_size, {rollout}, is no multiple of num_vec, {count}.")
    policy: dict[str, Any] = settings.take("policy.policy_kwargs", {})
    if (kind := settings.take("policy.policy_cls", "FeedForward32Policy")) == "FeedForward32Policy":
        kind, policy = "MlpPolicy", {"net_arch": [32, 32]} | policy
    if normalized := policy.get("features_extractor_class") == "NormalizeFeaturesExtractor":
        policy = {key: v for key, v in policy.items() if not key.startswith("features_extractor")}
    env_kwargs: dict[str, Any] = settings.take("environment.env_make_kwargs", {})
    if limit := settings.any("environment.max_episode_steps"):
        env_kwargs["max_episode_steps"] = limit
    return settings.take("rl.rl_kwargs", {}) | {
        "n_envs": count,
        "n_steps": rollout // count,
        "n_timesteps": settings.steps("total_timesteps"),
        "env_kwargs": env_kwargs,
        "normalize": {"norm_obs": normalized, "norm_reward": False},
        "policy": "MlpPolicy" if kind == "ActorCriticPolicy" else kind,
        "policy_kwargs": policy,
    }


def _with_class_names(data: Any) -> Any:
    """jsonpickle's marks for classes and tuples, as names and lists. Nothing is imported."""
    match data:
        case {"py/type": str(name)}:
            return name.rpartition(".")[2]
        case {"py/tuple": list(items)} | list(items):
            return [_with_class_names(item) for item in items]
        case dict():
            return {key: _with_class_names(value) for key, value in data.items()}
    return data
