"""PPO's environment steps per second, beside Stable-Baselines3 and SBX on the same settings."""

import argparse
import time
from statistics import median
from typing import NamedTuple

from harness import print_machine, print_table, python


class Workload(NamedTuple):
    env: str
    envs: int
    steps_per_env: int
    minibatch: int
    epochs: int
    width: int
    timed_steps: int


WORKLOADS = {
    "W1": Workload("Hopper-v4", 1, 2048, 64, 10, 64, 12_288),
    "W2": Workload("Hopper-v4", 64, 64, 512, 4, 64, 49_152),
    "W3": Workload("HalfCheetah-v4", 32, 16, 128, 1, 256, 49_152),
    "Walker2d": Workload("Walker2d-v5", 16, 128, 128, 5, 128, 24_576),
    "Ant": Workload("Ant-v5", 32, 64, 256, 5, 256, 16_384),
    "Humanoid": Workload("Humanoid-v4", 32, 64, 256, 5, 256, 16_384),
}
WARM_UP_STEPS = 4096
LIBRARIES = ("tuner", "Stable-Baselines3", "SBX")


def tuner_rate(work: Workload, seed: int) -> float:
    import tuner

    settings = {
        "environment_count": work.envs,
        "num_steps_per_env": work.steps_per_env,
        "batch_count": work.envs * work.steps_per_env // work.minibatch,
        "epoch_count": work.epochs,
        # The rest are the peers' defaults.
        "action_scaling": False,
        "actor_noise_std": 1.0,
        "clip_ratio": 0.2,
        "entropy_coeff": 0.0,
        "gae_lambda": 0.95,
        "gamma": 0.99,
        "gradient_clip": 0.5,
        "learning_rate": 3e-4,
        "reward_normalization": False,
        "schedule": "fixed",
        "value_clipping": False,
        "value_coeff": 0.5,
    }
    for network in ("actor", "critic"):
        settings[f"{network}_hidden_dims"] = [work.width] * 2
        settings[f"{network}_activations"] = "tanh"
        settings[f"{network}_input_normalization"] = False
    steps = WARM_UP_STEPS + work.timed_steps
    result = tuner.train(work.env, steps=steps, seed=seed, set=settings, progress=False)
    return result["steps"] / result["training_seconds"]


def peer_rate(library: str, work: Workload, seed: int) -> float:
    import gymnasium as gym
    from stable_baselines3.common.vec_env import DummyVecEnv

    if library == "SBX":
        from sbx import PPO
    else:
        from stable_baselines3 import PPO

    model = PPO(
        "MlpPolicy",
        DummyVecEnv([lambda: gym.make(work.env)] * work.envs),
        n_steps=work.steps_per_env,
        batch_size=work.minibatch,
        n_epochs=work.epochs,
        policy_kwargs={"net_arch": [work.width] * 2},
        seed=seed,
        device="cpu",
    )
    model.learn(WARM_UP_STEPS)  # SBX compiles here
    before, started = model.num_timesteps, time.perf_counter()
    model.learn(work.timed_steps, reset_num_timesteps=False)
    return (model.num_timesteps - before) / (time.perf_counter() - started)


def compare(name: str, cores: int, repeats: int) -> list[str]:
    rates: dict[str, list[float]] = {library: [] for library in LIBRARIES}
    for seed in range(repeats):  # in turns, so that a slow spell of the machine hits all alike
        for library in LIBRARIES:
            output, _ = python(__file__, name, "--one", library, seed, cores=cores)
            rates[library].append(float(output.split()[-1]))
    ours, *peers = (median(rates[library]) for library in LIBRARIES)
    work = WORKLOADS[name]
    shape = (
        f"{work.env}, {work.envs} × {work.steps_per_env} steps, minibatch {work.minibatch}, "
        f"epochs {work.epochs}, {work.width}×{work.width}"
    )
    return [name, shape, *(f"{r:,.0f}" for r in (ours, *peers)), f"{ours / max(peers):.1f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        library, seed, work = args.one[0], int(args.one[1]), WORKLOADS[args.workloads[0]]
        print(tuner_rate(work, seed) if library == "tuner" else peer_rate(library, work, seed))
        return
    print_machine("stable-baselines3", "sbx-rl")
    rows = (compare(name, args.cores, args.repeats) for name in args.workloads)
    print_table(["", "workload", *LIBRARIES, "against the faster peer"], rows)


if __name__ == "__main__":
    main()
