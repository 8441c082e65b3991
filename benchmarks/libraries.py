"""One workload in one library. Prints its steps, and the seconds of training and of simulation."""

import sys
import time
from functools import partial

from harness import untuned
from workloads import WORKLOADS, Workload

PEER_DEFAULTS = {
    "ppo": {
        "action_scaling": False,
        "actor_noise_std": 1.0,
        "clip_ratio": 0.2,
        "entropy_coeff": 0.0,
        "gae_lambda": 0.95,
        "gradient_clip": 0.5,
        "learning_rate": 3e-4,
        "reward_normalization": False,
        "value_clipping": False,
        "value_coeff": 0.5,
    },
    "sac": {
        "action_scaling": True,
        "actor_delay": 1,
        "actor_lr": 3e-4,
        "alpha": 1.0,
        "alpha_lr": 3e-4,
        "auto_alpha": True,
        "buffer_size": 1_000_000,
        "critic_layer_norm": False,
        "critic_lr": 3e-4,
        "initial_target_entropy": None,
        "learning_starts": 0,  # for the peers too, so that every timed step has its updates
        "return_steps": 1,
        "reward_floor": None,
        "reward_scale": 1.0,
        "target_entropy": None,
        "tau": 0.005,
    },
}


def run_tuner(work: Workload, seed: int, device: str = "cpu") -> tuple[int, float, float]:
    import tuner

    settings = PEER_DEFAULTS[work.algo] | {
        "environment_count": work.envs,
        "num_steps_per_env": work.steps_per_env,
        "gamma": 0.99,
        "schedule": "fixed",
        "mixed_precision": work.mixed_precision,
    }
    if work.algo == "ppo":
        settings |= {"batch_count": work.rollout // work.batch, "epoch_count": work.repeats}
    else:
        settings |= {"batch_size": work.batch, "batch_count": work.repeats}
    for network in ("actor", "critic"):
        settings[f"{network}_hidden_dims"] = work.widths
        settings[f"{network}_activations"] = "tanh" if work.algo == "ppo" else "relu"
        settings[f"{network}_input_normalization"] = False
    arguments = {"algo": work.algo, "steps": work.steps, "seed": seed, "physics": work.physics}
    arguments["preset"] = untuned(work.algo)
    result = tuner.train(work.env, set=settings, device=device, progress=False, **arguments)
    return result["steps"], result["training_seconds"], result["simulation_seconds"]


def run_peer(
    library: str, work: Workload, seed: int, device: str = "cpu"
) -> tuple[int, float, float]:
    import importlib

    import gymnasium as gym
    from stable_baselines3.common.callbacks import EvalCallback
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import DummyVecEnv

    def copies(count: int) -> DummyVecEnv:
        return DummyVecEnv([lambda: gym.make(work.env)] * count)

    settings = {"batch_size": work.batch, "policy_kwargs": {"net_arch": work.widths}}
    if work.algo == "ppo":
        settings |= {"n_steps": work.steps_per_env, "n_epochs": work.repeats}
    else:
        settings |= {"train_freq": work.steps_per_env, "gradient_steps": work.repeats}
        settings |= {"learning_starts": 0}
    kind = getattr(importlib.import_module(library), work.algo.upper())
    model = kind("MlpPolicy", copies(work.envs), seed=seed, device=device, **settings)

    if work.whole:  # with tuner's evaluations: three episodes ten times, and ten at the end
        every = work.steps // work.envs // 10
        model.learn(work.steps, EvalCallback(copies(3), None, None, 3, every, verbose=0))
        evaluate_policy(model, copies(10), 10)
        return model.num_timesteps, 0, 0
    model.learn(2 * work.rollout)  # SBX compiles here
    before, started = model.num_timesteps, time.perf_counter()
    model.learn(work.steps, reset_num_timesteps=False)
    return model.num_timesteps - before, time.perf_counter() - started, 0


if __name__ == "__main__":
    library, work, seed = sys.argv[1], WORKLOADS[sys.argv[2]], int(sys.argv[3])
    run = run_tuner if library == "tuner" else partial(run_peer, library)
    print(*run(work, seed, *sys.argv[4:]))
