"""ERL's search spaces: SAC's, with the population in place of what matters least."""

from dataclasses import replace

from search_spaces import sac
from search_spaces.dimensions import Log, Ordered, Uniform
from search_spaces.space import Space

KEPT = ("actor_delay", "alpha", "critic_layer_norm", "environment_count", "schedule")


def with_population(space: Space) -> Space:
    space = space.without(*KEPT, "batch_count", "initial_episode_steps").refined(
        popsize=Ordered([6, 10, 14, 22]),
        rollsize=Ordered([1, 2, 3, 5]),
        gradperstep=Ordered([0.03125, 0.0625, 0.125, 0.25, 0.5]),
        elite_fraction=Uniform(0.1, 0.4),
        mutation_noise=Log(0.03, 1.0),
        # Evolution gets further with few weights.
        actor_hidden_dims=Ordered([[32, 32], [64, 64], [128, 128], [256, 256]]),
        buffer_size=Ordered([60_000, 200_000, 1_000_000]),
    )
    return replace(space, cheapen=("gradperstep",))


SPACES = replace(
    sac.SPACES.each(with_population),
    # A generation takes a whole episode in every environment, so these are for long runs.
    many_environments={
        "environment_count": Ordered([4, 8, 16]),
        "batch_size": Ordered([512, 1024, 2048]),
    },
    many_environments_start={"environment_count": 8, "batch_size": 1024},
)
