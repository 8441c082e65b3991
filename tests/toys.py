"""Tiny environments with known answers, and jobs for the worker pool. Use as `toys:Name-v0`."""

import copy
import ctypes
import os
import resource
import signal
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from tuner import machine
from tuner.training.job import Progress, Result


class Constant(gym.Env):
    """Pays 1 a step, whatever is done. It ends after `lifetime` steps, or at the time limit."""

    observation_space = Box(-1, 1, (1,))
    action_space = Box(-1, 1, (1,))

    def __init__(self, lifetime=None):
        self.lifetime = lifetime

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.ones(1, np.float32), 1.0, self.steps == self.lifetime, False, {}


class Doorway(Constant):
    """Starts at −1 or 1, and goes to 1. Only steps from 1 pay, and every episode lasts one step.

    The value of −1 therefore comes wholly from bootstrapping on the final observation.
    """

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.choice([-1.0, 1.0])
        return np.float32([self.place]), {}

    def step(self, action):
        return np.ones(1, np.float32), float(self.place == 1), False, True, {}


class Aim(gym.Env):
    """One step, which pays minus the distance from the action to 14 + 4 × (observation − 100)."""

    observation_space = Box(99, 101, (1,))
    action_space = Box(10, 20, (1,))

    def __init__(self, fault=None, pause=0.0):
        self.fault, self.pause, self.steps = fault, pause, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = self.np_random.uniform(99.5, 100.5, 1).astype(np.float32)
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        if self.pause:
            time.sleep(self.pause)
        reward = -float(abs(action - 14 - 4 * (self.observation - 100))[0])
        if self.fault == "bug" and self.steps > 1:
            raise ZeroDivisionError("a bug in the environment")
        if self.fault == "nan" or (self.fault == "nan at the bounds" and action[0] in (10, 20)):
            reward = np.nan
        if self.fault == "chatter":
            print("chatter")
        return self.observation, reward, True, False, {}


class Moody(Aim):
    """Once under way, it commits the first fault that a file in ./faults names, and removes it."""

    def step(self, action):
        if self.steps == 5 and (waiting := sorted(Path("faults").glob("*"))) and not Moody.spent:
            waiting[0].unlink()
            match waiting[0].name:
                case "allocate":
                    np.empty(2**55, np.uint8)
                case "freeze":  # holding the interpreter's lock
                    ctypes.PyDLL(None).sleep(1000)
                case "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                case "segfault":
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    os.kill(os.getpid(), signal.SIGSEGV)
                case "raise":
                    self.fault = "bug"
                case "nan":
                    self.fault, Moody.spent = "nan", True
        return super().step(action)

    def close(self):
        Moody.spent = False

    spent = False


class Match(gym.Env):
    """One step, which pays 1 for naming the hot entry of the observation. Actions start at 5."""

    observation_space = Box(0, 1, (3,))
    action_space = Discrete(3, start=5, dtype=np.int32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hot = self.np_random.integers(3)
        return np.eye(3, dtype=np.float32)[self.hot], {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.zeros(3, np.float32), float(action == self.hot + 5), True, False, {}


class Unbounded(Constant):
    action_space = Box(-np.inf, np.inf, (1,))


class Cupboard(gym.Env):
    """One step, which pays minus the distance from the action to a sum of what is observed."""

    observation_space = Dict(
        [
            ("shelf", Discrete(3, start=-1)),
            ("contents", Tuple([Box(-1, 1, (1, 2)), MultiBinary(2), MultiDiscrete([2, 3])])),
        ]
    )
    action_space = Box(np.array([[-4.0]]), np.array([[3.0]]), dtype=np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space = copy.deepcopy(self.observation_space)
            self.observation_space.seed(seed)
        self.observation = self.observation_space.sample()
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        box, switches, _ = self.observation["contents"]
        goal = self.observation["shelf"] + box[0, 1] - switches[0]
        return self.observation, -abs(action[0, 0] - goal), True, False, {}


class Corridor(gym.Env):
    """The action is a speed, and the exit at 1 ends the episode. It pays `wage` for each step.

    With no exit, the wage is for each unit of the way.
    """

    observation_space = Box(-1, 1, (1,))
    action_space = Box(-1, 1, (1,))

    def __init__(self, wage=-1.0, exit=True):
        self.wage, self.exit = wage, exit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-0.2, 0.2)
        return np.float32([self.place]), {}

    def step(self, action):
        self.place = min(max(self.place + 0.2 * float(action[0]), -1), 1)
        reward = self.wage if self.exit else self.wage * self.place
        return np.float32([self.place]), reward, self.exit and self.place == 1, False, {}


class Tip(gym.RewardWrapper):
    def __init__(self, env, amount=1):
        super().__init__(env)
        self.amount = amount

    def reward(self, reward):
        return reward + self.amount


class Greedy(gym.Wrapper):
    """Once a study has finished a run, it asks the GPU for a petabyte, once."""

    def step(self, action):
        import torch

        Greedy.steps += 1
        if Greedy.steps == 3000 and not Path("was greedy").exists():
            Path("was greedy").touch()
            torch.empty(10**15, dtype=torch.uint8, device="cuda")
        return super().step(action)

    steps = 0


gym.register("Constant-v0", Constant, max_episode_steps=4)
gym.register("Corridor-v0", Corridor, max_episode_steps=40)
for toy in (Cupboard, Doorway, Aim, Moody, Match, Unbounded):
    gym.register(f"{toy.__name__}-v0", toy)


def count(job, report):
    print("this must not reach the pool")
    for number in range(job):
        report(number)
        time.sleep(0.01)
    return os.getpid()


def echo(job, report):
    return job


def seat(job, report):
    return machine.seat()


def throw(job, report):
    raise job


def crash(job, report):
    raise KeyError(job)


def die(job, report):
    os.kill(os.getpid(), signal.SIGKILL)


def stall(job, report):
    report("about to")
    time.sleep(job)


def stumble_when_cancelled(job, report):
    try:
        count(10**9, report)
    finally:
        os._exit(1)


HOARD = []


def hoard(job, report):
    megabytes, seconds = job
    HOARD.append(np.ones(megabytes * 10**6, np.uint8))
    time.sleep(seconds)
    return os.getpid()


def instant_training(jobs, report):
    """Earns its clip ratio, and notes in ./starts.log that it began."""
    [job] = jobs
    value, steps = (
        job.hyperparams["agent_kwargs"]["clip_ratio"],
        job.hyperparams["runner_kwargs"]["total_steps"],
    )
    with Path("starts.log").open("a") as log:
        log.write(f"{value}:{job.seed}\n")
    for points in (3, 6, 10):
        time.sleep(0.01)
        report([progress := Progress(steps * points // 10, (value,) * points, points, points)])
    return [Result(progress, final_return=value)]
