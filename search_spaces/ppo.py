"""PPO's search spaces. Whatever a space does not name keeps the baseline's value."""

from search_spaces.dimensions import Choice, Dimension, Log, NearOne, Ordered, Uniform
from search_spaces.space import Space, Spaces

NARROW = Ordered([[32, 32], [64, 64], [128, 128]])
WIDTHS = Ordered([[64, 64], [128, 128], [256, 256]])
WIDTHS_AND_DEPTHS = Ordered([[64, 64], [128, 128], [256, 256], [256, 256, 256], [512, 256, 128]])
ACTIVATIONS = Choice(["tanh", "relu", "elu"])

BASE = Space(
    {
        # Rollouts of 512 to 8,192 transitions.
        "environment_count": Ordered([16, 32, 64]),
        "num_steps_per_env": Ordered([32, 64, 128]),
        "batch_count": Ordered([2, 4, 8, 16, 32]),
        "epoch_count": Ordered([3, 5, 7, 10, 15]),
        "actor_hidden_dims": WIDTHS,
        "actor_activations": ACTIVATIONS,
        "critic_hidden_dims": WIDTHS,
        "critic_activations": ACTIVATIONS,
        "actor_noise_std": Log(0.13, 1.0),
        "entropy_coeff": Log(1e-5, 2e-2),
        "learning_rate": Log(1e-4, 3e-3),
        "schedule": Choice(["linear", "adaptive", "fixed"]),
        "target_kl": Log(0.005, 0.2),
        "clip_ratio": Uniform(0.1, 0.4),
        "gamma": NearOne(0.95, 0.999),
        "gae_lambda": NearOne(0.8, 0.99),
    },
    only_if={"target_kl": ("schedule", "adaptive")},
    max_cost=50,
    cheapen=("batch_count", "epoch_count"),
)

# The same rollout sizes, in fewer and longer strands, for rewards that come long after their cause.
LONG_HORIZON = BASE.refined(
    environment_count=Ordered([8, 16, 32]),
    num_steps_per_env=Ordered([64, 128, 256]),
    gae_lambda=NearOne(0.9, 0.99),
)

# Many joints, and physics so slow that larger networks add little to a trial's time.
LARGE_BODY = BASE.refined(
    actor_hidden_dims=WIDTHS_AND_DEPTHS,
    critic_hidden_dims=WIDTHS_AND_DEPTHS,
    learning_rate=Log(5e-5, 2e-3),
    entropy_coeff=Log(1e-5, 5e-3),
    max_cost=110,
)

# Few states and a short horizon: small networks, which can take large steps.
SMALL_TASK = BASE.refined(
    actor_hidden_dims=NARROW,
    critic_hidden_dims=NARROW,
    learning_rate=Log(3e-4, 1e-2),
    gamma=NearOne(0.9, 0.997),
)

# The reward comes at the very end, and must first be found.
FAR_GOAL = LONG_HORIZON.refined(gamma=NearOne(0.98, 0.9995), entropy_coeff=Log(1e-4, 5e-2))

MANY_ENVIRONMENTS: dict[str, Dimension] = {
    "environment_count": Ordered([256, 512, 1024, 2048, 4096]),
    "num_steps_per_env": Ordered([8, 16, 32, 64]),
}
MANY_ENVIRONMENTS_START = {"environment_count": 1024, "num_steps_per_env": 16}

BY_ENVIRONMENT = {
    # A fall shows only many steps after the lunge that caused it.
    "Hopper": LONG_HORIZON.refined(gamma=NearOne(0.98, 0.9995)),
    "Walker2d": LONG_HORIZON.refined(gamma=NearOne(0.98, 0.999)),
    # Unless rollouts and advantages span several strokes, it settles for one paddle and a glide.
    "Swimmer": BASE.refined(
        environment_count=Ordered([8, 16]),
        num_steps_per_env=Ordered([256, 512]),
        actor_hidden_dims=NARROW,
        critic_hidden_dims=NARROW,
        gamma=NearOne(0.997, 0.9999),
        gae_lambda=NearOne(0.98, 0.999),
        max_cost=15,
    ),
    # Speed pays at once. No fall ends an episode, so in whole ones it may learn to run on its back.
    "HalfCheetah": BASE.refined(
        gamma=NearOne(0.95, 0.995),
        gae_lambda=NearOne(0.6, 0.95),
        initial_episode_steps=Ordered([50, 100, 200]),
    ),
    # Its control cost punishes wide exploration, and it can get stuck on its back.
    "Ant": LARGE_BODY.refined(
        gamma=NearOne(0.95, 0.995),
        actor_noise_std=Log(0.1, 0.7),
        initial_episode_steps=Ordered([50, 150, 400, None]),
    ),
    "Humanoid": LARGE_BODY.refined(gamma=NearOne(0.95, 0.997)),
    "HumanoidStandup": LARGE_BODY.refined(gamma=NearOne(0.97, 0.997)),
    # In whole episodes, most of its early steps are spent stuck on its knees.
    "BipedalWalker": LONG_HORIZON.refined(
        gamma=NearOne(0.98, 0.999), initial_episode_steps=Ordered([100, 200, 400])
    ),
    "BipedalWalkerHardcore": LARGE_BODY.refined(gamma=NearOne(0.98, 0.997)),
    "Pusher": BASE.refined(gamma=NearOne(0.9, 0.995)),
    **dict.fromkeys(["LunarLander", "LunarLanderContinuous"], FAR_GOAL),
    **dict.fromkeys(["Acrobot", "MountainCar", "MountainCarContinuous"], FAR_GOAL),
    **dict.fromkeys(["CartPole", "Pendulum", "Reacher"], SMALL_TASK),
    **dict.fromkeys(["InvertedPendulum", "InvertedDoublePendulum"], SMALL_TASK),
}

SPACES = Spaces(BASE, BY_ENVIRONMENT, MANY_ENVIRONMENTS, MANY_ENVIRONMENTS_START)
