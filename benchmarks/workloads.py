"""The work that every library is timed on. Whatever is not named here is the peers' default."""

from typing import NamedTuple


class Workload(NamedTuple):
    algo: str
    env: str
    envs: int
    steps_per_env: int
    batch: int
    repeats: int
    """After each rollout: PPO's epochs, or SAC's updates."""
    widths: list[int]
    steps: int
    whole: bool = False
    """Time the whole process, with its imports, compilation and evaluation."""
    physics: str = "auto"
    mixed_precision: bool = True

    @property
    def rollout(self) -> int:
        return self.envs * self.steps_per_env

    def describe(self) -> str:
        repeats = "epochs" if self.algo == "ppo" else "updates"
        return (
            f"{self.algo.upper()} {self.env.rpartition(':')[2]}, {self.envs} × "
            f"{self.steps_per_env} steps, batch {self.batch}, {repeats} {self.repeats}, "
            + "×".join(map(str, self.widths))
        )


SMALL, MEDIUM, LARGE = [64, 64], [128, 128], [256, 256]
CUSTOM = "drifter:Drifter-v0"
W4 = Workload("sac", "Hopper-v4", 1, 1, 256, 1, LARGE, 400)
W5 = Workload("sac", "BipedalWalker-v3", 8, 8, 256, 64, MEDIUM, 1280)
WALKER = Workload("ppo", "BipedalWalker-v3", 16, 128, 128, 5, SMALL, 12_288)

WORKLOADS = {
    "W1": Workload("ppo", "Hopper-v4", 1, 2048, 64, 10, SMALL, 6144),
    "W2": Workload("ppo", "Hopper-v4", 64, 64, 512, 4, SMALL, 24_576),
    "W3": Workload("ppo", "HalfCheetah-v4", 32, 16, 128, 1, LARGE, 32_768),
    "W4": W4,
    "W5": W5,
    "W4-float32": W4._replace(mixed_precision=False),
    "W5-float32": W5._replace(mixed_precision=False),
    "ppo-16": Workload("ppo", "Walker2d-v5", 16, 128, 128, 5, MEDIUM, 16_384),
    "ppo-512": Workload("ppo", "HalfCheetah-v5", 512, 16, 2048, 4, MEDIUM, 32_768),
    "ppo-large": Workload("ppo", "Ant-v5", 32, 64, 256, 5, [512, 256, 128], 8192),
    "ppo-humanoid": Workload("ppo", "Humanoid-v4", 32, 64, 256, 5, LARGE, 8192),
    "ppo-walker": WALKER,
    "ppo-envpool": WALKER._replace(physics="envpool"),
    "ppo-pendulum": Workload("ppo", "Pendulum-v1", 16, 128, 128, 5, SMALL, 49_152),
    "ppo-custom": Workload("ppo", CUSTOM, 16, 128, 128, 5, SMALL, 49_152),
    "sac-small": Workload("sac", "Pendulum-v1", 1, 1, 256, 1, SMALL, 1500),
    "sac-16": Workload("sac", "HalfCheetah-v5", 16, 1, 256, 4, MEDIUM, 4800),
    "sac-512": Workload("sac", "Walker2d-v5", 512, 1, 1024, 8, LARGE, 5120),
    "sac-humanoid": Workload("sac", "Humanoid-v4", 16, 1, 256, 4, [512, 512], 480),
    "sac-custom": Workload("sac", CUSTOM, 16, 2, 128, 8, SMALL, 9600),
    "ppo-10k": Workload("ppo", "HalfCheetah-v5", 16, 125, 125, 5, SMALL, 10_000, whole=True),
    "sac-10k": Workload("sac", "Pendulum-v1", 16, 1, 256, 2, MEDIUM, 10_000, whole=True),
    "ppo-1M": Workload("ppo", "HalfCheetah-v5", 16, 125, 125, 5, SMALL, 10**6, whole=True),
    "sac-1M": Workload("sac", "HalfCheetah-v5", 64, 1, 256, 1, MEDIUM, 10**6, whole=True),
}
ON_A_CPU = list(WORKLOADS)
WORKLOADS |= {
    "wide": Workload("ppo", "HalfCheetah-v4", 1024, 16, 4096, 5, [512, 256, 128], 49_152),
    "ppo-default": Workload("ppo", "Hopper-v4", 16, 128, 128, 5, SMALL, 2048),
    "sac-default": Workload("sac", "Hopper-v4", 16, 2, 256, 8, MEDIUM, 256),
}
