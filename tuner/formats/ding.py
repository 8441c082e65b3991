"""Reading DI-engine's configs for SAC and PPO, with or without T-REX."""

import math
from typing import Any

from tuner.config import model_for, title_of
from tuner.errors import InputError
from tuner.formats.settings import Imported, Settings, activation, minibatch_count, network, shown

ANT_WITH_CONTACTS = 111
"""Observed values."""
DEMO_NOISE = 0.3
_NO_EFFECT = """*cfg_type exp_name seed wandb_logger env.env_id env.evaluator_env_num env.manager
    env.n_evaluator_episode env.replay_path env.import_names env.type policy.bp_update_sync
    policy.collect.collector policy.collect.collector_logit policy.cuda policy.eval *.multi_gpu
    policy.learn.learner policy.learn.reparameterization policy.model.action_shape
    policy.on_policy policy.traj_len_inf policy.type policy.import_names *.action_space
    policy.priority_IS_weight"""
_OWN_KEYS = {"ppo": ("epoch_per_collect", "clip_ratio"), "sac": ("auto_alpha", "alpha")}
_TREX_NO_EFFECT = ("*_path", "algo_for_model", "continuous", "env_id", "exp_name", "type")
_TREX = {"sac": "trex", "ppo": "trex_ppo"}


def algo_of(config: Any, create_config: Any) -> str | None:
    learner, settings = _learner_of(config, create_config), Settings(config)
    if "reward_model" not in settings:
        return learner
    kind = settings.any("reward_model.type") or Settings(create_config or {}).any(
        "reward_model.type"
    )
    if kind != "trex" and (kind or "reward_model.min_snippet_length" not in settings):
        return learner  # the notes will name its keys
    return _TREX.get(str(learner))


def _learner_of(config: Any, create_config: Any) -> str | None:
    for source in (create_config, config):
        if kind := Settings(source or {}).take("policy.type", "").removesuffix("_command"):
            if kind not in _OWN_KEYS:
                raise InputError(f"Its policy is {shown(kind)}, and tuner reads ppo and sac.")
            return kind
    settings = Settings(config)
    algos = (a for a, keys in _OWN_KEYS.items() for k in keys if f"policy.learn.{k}" in settings)
    return next(algos, None)


def from_ding(algo: str, config: Any) -> Imported:
    if algo not in (*_TREX, *_TREX.values()):
        raise InputError(f"tuner reads no {title_of(algo)} from DI-engine.")
    settings, learner = Settings(config), model_for(algo).learner
    is_ant = settings.take("env.env_id", "") in ("Ant-v2", "Ant-v3")
    settings.ignore(_NO_EFFECT)
    if isinstance(shape := settings.any("policy.model.obs_shape"), list) and len(shape) == 3:
        raise InputError("Its observations are images, and tuner has only MLPs on features.")
    if settings.take("env.stop_value", 1e10) < 1e10:
        settings.notes.append("env.stop_value would end the run early. tuner takes all its steps.")
    if settings.take("policy.learn.ignore_done", False):
        settings.notes.append("policy.learn.ignore_done is true, but tuner heeds real endings.")
    else:
        settings.notes.append("DI-engine takes a time limit for a real ending, and tuner does not.")
    settings.assume("policy.collect.unroll_len", 1, 1, "tuner learns from single steps")
    settings.assume("policy.multi_agent", False, False, "tuner has one agent")
    settings.assume("policy.priority", False, False, "tuner replays uniformly")

    count = settings.count("env.collector_env_num", 1)
    cycle = settings.count("policy.collect.n_sample", 1)
    length = math.ceil(cycle / count)
    if cycle % count:
        settings.notes.append(
            f"n_sample is {cycle}, but {count} environments take {count * length}."
        )
    values = {
        "environment_count": count,
        "gym_kwargs": {"use_contact_forces": True} if is_ant and shape == ANT_WITH_CONTACTS else {},
        "num_steps_per_env": length,
        "total_steps": settings.steps("env.max_env_step"),
        "action_scaling": settings.take("env.act_scale", False),
        "schedule": "fixed",
    }
    normalized = settings.take("env.norm_obs.use_norm", False)
    kind = activation(settings, "policy.model.activation", "relu")
    for name in ("actor", "critic"):
        width = settings.take(f"policy.model.{name}_head_hidden_size", 64)
        head = [width] * min(settings.take(f"policy.model.{name}_head_layer_num", 1), 100)
        if learner == "sac":
            values |= network(name, [width, *head], kind, normalized=normalized)
            continue
        if name == "actor":
            encoder = settings.take("policy.model.encoder_hidden_size_list", [128, 128, 64])
        values |= network(name, encoder + head, kind, normalized=normalized)
    rollout = count * length
    values |= _sac(settings, rollout / cycle) if learner == "sac" else _ppo(settings, rollout)
    return settings.finish(algo, values | (_trex(settings) if algo != learner else {}))


def _trex(settings: Settings) -> dict[str, Any]:
    def take(key: str, default: Any) -> Any:
        return settings.take(f"reward_model.{key}", default)

    settings.ignore(" ".join(f"reward_model.{key}" for key in _TREX_NO_EFFECT))
    first, last = take("checkpoint_min", 0), take("checkpoint_max", 0)
    count = max(2, (last - first) // settings.count("reward_model.checkpoint_step", 1) + 1)
    settings.notes.append(
        f"checkpoint_min, checkpoint_max and checkpoint_step name {count} checkpoints of a run. "
        f"tuner takes those that --demos has. Their noise is {DEMO_NOISE}, fading to zero."
    )
    return {
        "demo_episodes": count,
        "demo_noise": DEMO_NOISE,
        "max_snippet_length": take("max_snippet_length", 100),
        "min_snippet_length": take("min_snippet_length", 30),
        "pair_batch_size": 1,
        "pair_count": take("num_snippets", 6000),
        "pair_ending_share": 0.0,
        "pair_margin": 0.0,
        "reward_model_count": 1,
        "reward_model_epochs": take("update_per_collect", 1),
        "reward_model_hidden_dims": [512, 64],
        "reward_model_lr": take("learning_rate", 1e-5),
        "reward_model_normalization": False,
        "reward_model_pruning": 0.0,
        "reward_model_sparsity": 0.0,
        "snippet_stride": 2,
    }


def _sac(settings: Settings, stretch: float) -> dict[str, Any]:
    """`stretch` is how much longer our cycle is."""

    def learn(key: str, default: Any) -> Any:
        return settings.take(f"policy.learn.{key}", default)

    settings.assume("env.norm_reward.use_norm", False, False, "tuner's SAC takes them as they are")
    settings.assume("policy.model.twin_critic", True, True, "tuner has two critics")
    settings.assume("policy.learn.log_space", True, True, "tuner learns the logarithm of alpha")
    settings.assume("policy.learn.init_w", None, 0.003, "tuner's weights start orthogonal")
    by_policy = settings.take("policy.transition_with_policy_data", True)
    return {
        "actor_delay": 1,
        "actor_lr": learn("learning_rate_policy", 3e-4),
        "alpha": learn("alpha", 0.2),
        "alpha_lr": learn("learning_rate_alpha", 3e-4),
        "auto_alpha": learn("auto_alpha", True),
        "batch_count": round(stretch * learn("update_per_collect", 1)),
        "batch_size": learn("batch_size", 256),
        "buffer_size": settings.take("policy.other.replay_buffer.replay_buffer_size", 1_000_000),
        "critic_layer_norm": False,
        "critic_lr": learn("learning_rate_q", 3e-4),
        "gamma": learn("discount_factor", 0.99),
        "initial_target_entropy": None,
        "learning_starts": settings.take("policy.random_collect_size", 10_000),
        "return_steps": 1,
        "reward_floor": -10.0 if settings.take("env.rew_clip", False) else None,
        "reward_scale": 1.0,
        "target_entropy": settings.any("policy.learn.target_entropy"),
        "tau": learn("target_theta", 0.005),
        "warmup_actions": "policy" if by_policy else "uniform",
    }


def _ppo(settings: Settings, rollout: int) -> dict[str, Any]:
    settings.ignore("policy.transition_with_policy_data")
    settings.assume("policy.recompute_adv", False, True, "tuner computes them once a rollout")
    settings.assume("policy.model.share_encoder", False, True, "tuner's networks are separate")
    settings.assume("policy.learn.adv_norm", True, True, "tuner normalises advantages")
    settings.assume("policy.learn.ppo_param_init", True, True, "tuner's weights start orthogonal")
    settings.assume("policy.learn.grad_clip_type", "clip_norm", "clip_norm", "tuner clips the norm")
    if value_norm := settings.take("policy.learn.value_norm", True):
        settings.notes.append("policy.learn.value_norm becomes reward_normalization, its nearest.")
    return {
        "actor_noise_std": round(math.exp(-0.5), 4),
        "batch_count": minibatch_count(settings, "policy.learn.batch_size", 64, rollout),
        "clip_ratio": settings.take("policy.learn.clip_ratio", 0.2),
        "entropy_coeff": settings.take("policy.learn.entropy_weight", 0.0),
        "epoch_count": settings.take("policy.learn.epoch_per_collect", 10),
        "gae_lambda": settings.take("policy.collect.gae_lambda", 0.95),
        "gamma": settings.take("policy.collect.discount_factor", 0.99),
        "gradient_clip": settings.take("policy.learn.grad_clip_value", 0.5),
        "learning_rate": settings.take("policy.learn.learning_rate", 3e-4),
        "reward_normalization": settings.take("env.norm_reward.use_norm", False) or value_norm,
        "target_kl": 0.01,
        "value_clipping": True,
        "value_coeff": settings.take("policy.learn.value_weight", 0.5),
    }
