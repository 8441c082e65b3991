"""Turning a source into the demonstrations that a job learns from."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, Space, flatdim, flatten, flatten_space
from gymnasium.vector.utils import batch_space, iterate
from threadpoolctl import threadpool_limits

from tuner.config import model_for
from tuner.demonstrations import Demonstrations
from tuner.envs import Recipe, VectorEnv, lean_mujoco, make_env
from tuner.networks.policy import DiscreteActions, Policy
from tuner.training.datasets import Episode, check_size
from tuner.training.evaluation import turns
from tuner.training.job import Job
from tuner.training.preflight import recipe_for
from tuner.training.sources import Source, unusable

PLAYED_TOGETHER = 32


class Collected(NamedTuple):
    demos: Demonstrations
    identity: dict[str, Any]
    """What they are, for people. It has their returns, so it never reaches a learner."""


class _Mismatch(Exception):
    """Says how the source differs from the environment."""


def collect(order: tuple[Job, Source], report: object = None) -> Collected:
    """The job's seed plays no part, so all runs on a source have the same demonstrations."""
    job, source = order
    hyperparams, recipe = model_for(job.algo).parse(job.hyperparams), recipe_for(job)
    try:
        with lean_mujoco(), threadpool_limits(1, "blas"):
            if source.policies:
                episodes, ranks = _played(source, recipe, hyperparams.flat())
            else:
                episodes, ranks = _recorded(source, recipe)
        if hyperparams.demonstrations == "ranked" and len(set(ranks)) < 2:
            taken = f"the episodes that demo_episodes takes of it ({len(ranks)})"
            raise _Mismatch(f"{taken} have one return, so none ranks above another")
        if not all(np.isfinite(part).all() for episode in episodes for part in episode):
            raise _Mismatch("it has values that are not finite")
    except _Mismatch as reason:
        raise unusable(f"{source.name} will not do: {reason}.", job.env, hyperparams) from None

    observations, actions, rewards, terminated = zip(*episodes, strict=True)
    demos = Demonstrations(
        np.concatenate(observations, dtype=np.float32),
        np.concatenate(actions, dtype=np.float32),
        np.array([len(each) for each in rewards]),
        np.array(terminated),
        np.array(ranks),
    )
    returns = [float(each.sum()) for each in rewards]
    identity = {
        "source": source.name,
        "digest": source.digest,
        "episodes": len(episodes),
        "steps": len(demos.observations),
        "mean_return": fmean(returns),
        "best_return": max(returns),
    }
    return Collected(demos, identity)


def _played(
    source: Source, recipe: Recipe, settings: dict[str, Any]
) -> tuple[list[Episode], list[int]]:
    """In the job's own environment. An episode ranks as its policy does.

    Noise fades with rank, so that the accidents it causes do not contradict the ranking.
    """
    if source.wrappers != list(recipe.wrappers):
        raise _Mismatch(f"it was trained with the wrappers {source.wrappers}")
    episodes, ranks, values = list[Episode](), list[int](), 0
    wanted, noise = settings["demo_episodes"], settings.get("demo_noise", 0)
    for rank, policy in enumerate(source.policies):
        share = max(1, (wanted + rank) // len(source.policies))
        fading = noise * (1 - rank / len(source.policies))
        for episode in episodes_of(policy, recipe, share, fading, np.random.default_rng(rank)):
            check_size(values := values + episode.observations.size + episode.actions.size)
            episodes.append(episode)
            ranks.append(rank)
    return episodes, ranks


def episodes_of(
    policy: Policy, recipe: Recipe, count: int, noise: float, random: np.random.Generator
) -> Iterator[Episode]:
    """Flattened."""

    def act(observations: Any) -> Any:
        outputs = policy.outputs(observations)
        if isinstance(policy.to_actions, DiscreteActions):
            at_random = random.random((len(outputs), 1)) < noise
            return policy.to_actions(np.where(at_random, random.random(outputs.shape), outputs))
        _, radius, low, high = policy.to_actions
        spread = (noise * (high - low) / np.maximum(2 * radius, 1e-30)).ravel()
        return policy.to_actions(random.normal(outputs, spread).astype(np.float32))

    for done in range(0, count, PLAYED_TOGETHER):
        with closing(make_env(recipe, min(PLAYED_TOGETHER, count - done))) as env:
            _check_fit(policy, env, recipe.id)
            seed = int(random.integers(2**63))
            played = [
                (t.observation, t.action, t.step.reward, t.step.terminated, t.playing)
                for t in turns(act, env, seed, policy.frameskip)
            ]
        observations, actions, rewards, terminated, playing = map(
            np.stack, zip(*played, strict=True)
        )
        for row, length in enumerate(playing.sum(0)):
            taken = _flat(env.action_space, actions[:length, row], length)
            own = observations[:length, row], taken, rewards[:length, row]
            yield Episode(*own, bool(terminated[length - 1, row]))


def _check_fit(policy: Policy, env: VectorEnv, env_id: str) -> None:
    def described(observed: int, actions: int, is_discrete: bool) -> str:
        return f"{observed} observed values and {actions}{' discrete' * is_discrete} actions"

    space = env.action_space
    theirs = described(*policy.sizes, isinstance(policy.to_actions, DiscreteActions))
    ours = described(env.observation_size, flatdim(space), isinstance(space, Discrete))
    if theirs != ours:
        raise _Mismatch(f"it is for {theirs}, but {env_id} has {ours}")


def _recorded(source: Source, recipe: Recipe) -> tuple[list[Episode], list[int]]:
    """A dataset has no checkpoints, so its episodes rank by their returns."""
    with recipe.make() as env:
        spaces = env.observation_space, env.action_space
    theirs, ours = (list(map(flatdim, pair)) for pair in (source.spaces, spaces))
    if theirs != ours:
        raise _Mismatch(
            "it has {} observed values and {} actions, but {} has {} and {}".format(
                *theirs, recipe.id, *ours
            )
        )
    recorded, own = (flatten_space(pair[1]) for pair in (source.spaces, spaces))
    if isinstance(recorded, Box) and isinstance(own, Box) and not _same_bounds(recorded, own):
        raise _Mismatch(f"its actions are in {source.spaces[1]}, and the learner's in {spaces[1]}")
    try:
        episodes = [
            episode._replace(
                observations=_flat(spaces[0], episode.observations, len(episode.rewards)),
                actions=_flat(spaces[1], episode.actions, len(episode.rewards)),
            )
            for episode in source.episodes
        ]
    except (ValueError, TypeError, LookupError):
        raise _Mismatch(f"its observations or actions are not in {recipe.id}'s spaces") from None
    returns = [episode.rewards.sum() for episode in episodes]
    return episodes, np.unique(returns, return_inverse=True)[1].tolist()


def _same_bounds(one: Box, other: Box) -> bool:
    return np.allclose([one.low, one.high], [other.low, other.high])


def _flat(space: Space[Any], batch: Any, length: int) -> Any:
    """The first `length` of a batch of the space's elements, (length, flatdim)."""
    if isinstance(space, Box):
        return np.reshape(batch[:length], (length, flatdim(space)))
    elements = islice(iterate(batch_space(space), batch), length)
    return np.array([flatten(space, element) for element in elements])
