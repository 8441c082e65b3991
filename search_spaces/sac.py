"""SAC's search spaces. Whatever a space does not name keeps the baseline's value."""

from search_spaces.dimensions import Choice, Dimension, Log, NearOne, Ordered
from search_spaces.space import Space, Spaces

WIDTHS = Ordered([[64, 64], [128, 128], [256, 256]])
WIDTHS_AND_DEPTHS = Ordered([[128, 128], [256, 256], [256, 256, 256]])

BASE = Space(
    {
        "environment_count": Ordered([8, 16, 32]),
        "batch_count": Ordered([1, 2, 4, 8, 16]),
        "batch_size": Ordered([128, 256, 512]),
        "actor_hidden_dims": WIDTHS,
        "critic_hidden_dims": WIDTHS,
        "critic_layer_norm": Choice([False, True]),
        "actor_delay": Ordered([1, 2, 4]),
        "return_steps": Ordered([1, 2, 3, 5, 7]),
        "actor_lr": Log(1e-4, 3e-3),
        "critic_lr": Log(2e-4, 3e-3),
        "tau": Log(0.005, 0.1),
        "gamma": NearOne(0.95, 0.999),
        "alpha": Log(0.01, 1.0),
        "initial_target_entropy": Choice([None, 0.0]),
        "reward_scale": Log(0.05, 2.0),
        "buffer_size": Ordered([30_000, 60_000, 150_000, 1_000_000]),
        "schedule": Choice(["linear", "fixed"]),
    },
    only_if=dict.fromkeys(["initial_target_entropy", "target_entropy"], ("auto_alpha", True)),
    max_cost=500,
    cheapen=("batch_count",),
)


def entropy(actions: int) -> Ordered:
    """Around the usual target of −1 for each action dimension, which None stands for."""
    return Ordered([-1.5 * actions, None, -0.5 * actions, -0.25 * actions, 0.0])


LARGE_BODY = BASE.refined(
    actor_hidden_dims=WIDTHS_AND_DEPTHS,
    critic_hidden_dims=WIDTHS_AND_DEPTHS,
    max_cost=1000,
)

# One fall costs as much as a third of the course earns, which teaches it to stand still.
# Standing then fills whole episodes, unless they are cut.
WALKER = BASE.refined(
    gamma=NearOne(0.97, 0.995),
    reward_floor=Choice([None, -10.0, -1.0]),
    target_entropy=entropy(4),
    initial_episode_steps=Ordered([100, 200, 400, None]),
)

# Few states and a short horizon: smaller networks may do.
SMALL_TASK = BASE.refined(
    actor_hidden_dims=Ordered([[32, 32], [64, 64], [128, 128], [256, 256]]),
    critic_hidden_dims=Ordered([[64, 64], [128, 128]]),
    gamma=NearOne(0.9, 0.995),
)

MANY_ENVIRONMENTS: dict[str, Dimension] = {
    "environment_count": Ordered([128, 256, 512, 1024, 2048]),
    "batch_count": Ordered([4, 8, 16, 32, 64]),
    "batch_size": Ordered([512, 1024, 2048, 4096]),
    "buffer_size": Ordered([300_000, 1_000_000, 3_000_000]),
}
MANY_ENVIRONMENTS_START = {
    "environment_count": 256,
    "batch_count": 16,
    "batch_size": 1024,
    "buffer_size": 1_000_000,
}

BY_ENVIRONMENT = {
    "Hopper": BASE.refined(gamma=NearOne(0.98, 0.998), target_entropy=entropy(3)),
    "Walker2d": BASE.refined(gamma=NearOne(0.98, 0.998), target_entropy=entropy(6)),
    # No fall ends an episode, so in whole ones it may learn to run on its back.
    "HalfCheetah": BASE.refined(
        gamma=NearOne(0.95, 0.995),
        target_entropy=entropy(6),
        initial_episode_steps=Ordered([50, 100, 200]),
    ),
    # It must look a whole stroke ahead.
    "Swimmer": BASE.refined(
        gamma=NearOne(0.98, 0.9999), return_steps=Ordered([1, 3, 5, 10]), target_entropy=entropy(2)
    ),
    "Ant": LARGE_BODY.refined(gamma=NearOne(0.95, 0.995), target_entropy=entropy(8)),
    # Its actions span ±0.4, but entropy is measured before scaling.
    "Humanoid": LARGE_BODY.refined(gamma=NearOne(0.97, 0.997), target_entropy=entropy(17)),
    "HumanoidStandup": LARGE_BODY.refined(gamma=NearOne(0.97, 0.997), reward_scale=Log(0.01, 1.0)),
    "BipedalWalker": WALKER,
    "BipedalWalkerHardcore": WALKER.refined(
        actor_hidden_dims=WIDTHS_AND_DEPTHS, critic_hidden_dims=WIDTHS_AND_DEPTHS, max_cost=1000
    ),
    # The landing bonus comes hundreds of steps after the descent begins.
    "LunarLander": BASE.refined(gamma=NearOne(0.98, 0.999), target_entropy=entropy(2)),
    # Only exploration finds the flag, so the temperature must stay up.
    "MountainCarContinuous": SMALL_TASK.refined(
        gamma=NearOne(0.98, 0.9999),
        return_steps=Ordered([1, 5, 10, 20]),
        target_entropy=Ordered([None, -0.5, 0.0, 0.3, 0.6]),
    ),
    **dict.fromkeys(
        ["Pendulum", "InvertedPendulum", "InvertedDoublePendulum", "Reacher"], SMALL_TASK
    ),
    "Pusher": BASE.refined(gamma=NearOne(0.9, 0.99), target_entropy=entropy(7)),
}
BY_ENVIRONMENT["LunarLanderContinuous"] = BY_ENVIRONMENT["LunarLander"]

SPACES = Spaces(BASE, BY_ENVIRONMENT, MANY_ENVIRONMENTS, MANY_ENVIRONMENTS_START)
