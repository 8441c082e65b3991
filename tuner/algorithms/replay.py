"""Replay buffers, on the learner's device."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from tuner.algorithms.rollout import Rollout, namespace_of


class Transitions(NamedTuple):
    """(1, B, ·) each. The value of an action is rewards + discounts × V(next_observations)."""

    observations: Tensor
    actions: Tensor
    rewards: Tensor
    discounts: Tensor
    next_observations: Tensor


class Ring:
    """The latest `capacity` rows."""

    def __init__(self, capacity: int, width: int, device: torch.device) -> None:
        self._rows = torch.empty(capacity, width, device=device)
        self._added = 0
        self._filled = torch.zeros((), dtype=torch.int64, device=device)

    def __len__(self) -> int:
        return min(self._added, self._rows.shape[0])

    def add(self, rows: Any, rewritten: int = 0) -> None:
        """The first `rewritten` of them take the place of the latest."""
        capacity, before = self._rows.shape[0], self._added
        self._added += len(rows) - rewritten
        rows = rows[-capacity:]
        start = (self._added - len(rows)) % capacity
        fitting = min(len(rows), capacity - start)
        as_tensor: Any = torch.as_tensor if isinstance(rows, Tensor) else torch.from_numpy
        self._rows[start : start + fitting] = as_tensor(rows[:fitting])
        if fitting < len(rows):
            self._rows[: len(rows) - fitting] = as_tensor(rows[fitting:])
        if before < capacity:
            self._filled.fill_(len(self))

    def __getitem__(self, tickets: Tensor) -> Tensor:
        """A row for each whole number. Large ones count round and round the ring."""
        return self._rows.index_select(0, tickets.remainder(self._filled))


class ReplayBuffer:
    """The latest `capacity` transitions, one row each.

    A transition looks `return_steps` ahead, or as far as its episode goes. The newest look as far
    as is known, and are written again as more arrives.
    """

    def __init__(
        self,
        capacity: int,
        observation_size: int,
        action_size: int,
        gamma: float,
        return_steps: int,
        device: torch.device,
    ) -> None:
        self._widths = [observation_size, action_size, 1, 1, observation_size]
        self._ring = Ring(capacity, sum(self._widths), device)
        self._gamma, self._return_steps = gamma, return_steps
        self._recent: Any = None

    def __len__(self) -> int:
        return len(self._ring)

    def add(self, rollout: Rollout[Any]) -> None:
        """Take in the rollout that follows the last one."""
        xp = namespace_of(rollout.rewards)
        discounts = self._gamma * xp.asarray(~rollout.terminated, dtype=xp.float32)
        columns = [rollout.observations, rollout.samples, rollout.rewards, discounts]
        steps = xp.concat([*columns, rollout.next_observations, rollout.ended], axis=-1)
        if self._recent is not None:
            steps = xp.concat([self._recent, steps])
        if self._return_steps > 1:
            self._recent = steps[1 - self._return_steps :]
            steps = self._looking_ahead(steps)
        rows = steps.reshape(-1, steps.shape[-1])[:, :-1]
        self._ring.add(rows, rewritten=len(rows) - rollout.size)

    def __getitem__(self, tickets: Tensor) -> Transitions:
        """A transition for each whole number, as in a `Ring`."""
        return Transitions(*self._ring[tickets][None].split_with_sizes(self._widths, 2))

    def _looking_ahead(self, steps: Any) -> Any:
        """One-step rows, (T, N, ·), made n-step. Their last column says that the episode ended."""
        reward = sum(self._widths[:2])
        discount, outcome = reward + 1, slice(reward + 2, None)
        xp = namespace_of(steps)
        rows = xp.asarray(steps, copy=True)
        for ahead in range(1, min(self._return_steps, len(steps))):
            early, later = rows[:-ahead], steps[ahead:]
            goes_on = early[..., -1] == 0
            early[..., reward] += goes_on * early[..., discount] * later[..., reward]
            early[..., discount] *= xp.where(goes_on, later[..., discount], 1)
            early[..., outcome] = xp.where(
                goes_on[..., None], later[..., outcome], early[..., outcome]
            )
        return rows
