"""Breeding a population of networks, whose arrays have the members as their first dimension."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tuner.config.erl import ERLAgentKwargs
from tuner.networks.policy import Floats

type Genome = list[Floats]
"""One network's weights, (inputs, outputs) each, and then as many biases, (outputs,) each."""

TOURNAMENT_SIZE = 3
MAX_WEIGHT = 1e7


def next_generation(
    members: list[Genome],
    fitness: NDArray[np.floating],
    learner: Genome,
    agent: ERLAgentKwargs,
    random: Generator,
) -> list[Genome]:
    """The elites, then copies of the learner, then the offspring of the tournaments' winners."""

    def varied(genome: Genome) -> Genome:
        return mutated(genome, agent, random) if random.random() < agent.mutation_rate else genome

    size, ranked = len(members), [members[i] for i in np.argsort(-fitness, kind="stable")]
    elites = ranked[: max(1, math.floor(agent.elite_fraction * size))]
    # The first is exact, so that the learner itself competes.
    copies = [varied(learner) if index else learner for index in range(agent.rollsize)]

    places = max(0, size - len(elites) - len(copies))
    winners = random.integers(size, size=(places, TOURNAMENT_SIZE)).min(1).tolist()
    offspring = []
    for index, winner in enumerate(winners):
        child = ranked[winner]
        if winner in winners[:index]:
            child = crossed(child, elites[random.integers(len(elites))], random)
        elif random.random() < agent.crossover_rate:
            child = crossed(child, ranked[random.choice(winners)], random)
        offspring.append(varied(child))
    return [*elites, *copies, *offspring][:size]


def crossed(genome: Genome, other: Genome, random: Generator) -> Genome:
    """Up to 30% of each layer's units take the other's weights, and now and then its bias."""
    child = [array.copy() for array in genome]
    for own, theirs in zip(child, other, strict=True):
        units = own.shape[-1]
        count = random.integers(int(0.3 * units) + 1) if own.ndim == 2 else random.random() < 0.2
        chosen = random.integers(units, size=int(count))
        own[..., chosen] = theirs[..., chosen]
    return child


def mutated(genome: Genome, agent: ERLAgentKwargs, random: Generator) -> Genome:
    child = [array.copy() for array in genome]
    # Small and large steps are both tried, since the size that pays changes along the run.
    noise = agent.mutation_noise * random.lognormal()
    for array in child:
        if array.ndim == 2 and noise:
            array += noise * array.std() * random.standard_normal(array.shape, np.float32)
        if random.random() < (0.75 if array.ndim == 2 else 0.04):
            change_some(array, agent, random)
        array.clip(-MAX_WEIGHT, MAX_WEIGHT, out=array)
    return child


def change_some(array: Floats, agent: ERLAgentKwargs, random: Generator) -> None:
    """Of the picked entries, 93% move a little, 5% a hundred times as far, and 2% start anew."""
    count = random.integers(math.ceil(agent.mutation_fraction * array.size) + 1)
    picked, kind = random.integers(array.size, size=count), random.random(count)
    old, noise = array.flat[picked], random.standard_normal(count)
    moved = old + noise * np.abs(old) * agent.mutation_strength * np.where(kind < 0.05, 100, 1)
    array.flat[picked] = np.where(kind > 0.98, noise * (0.1 if array.ndim == 2 else 1), moved)
