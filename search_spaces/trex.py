"""T-REX's search spaces: a learner's, with the reward model in place of what matters least."""

from dataclasses import replace

from search_spaces import ppo, sac
from search_spaces.dimensions import Log, Ordered, Uniform
from search_spaces.space import Space

KEPT = ("actor_delay", "alpha", "critic_activations", "critic_layer_norm", "schedule", "target_kl")


def with_reward_model(space: Space) -> Space:
    space = space.without(*KEPT, "reward_floor").refined(
        max_snippet_length=Ordered([30, 50, 100, 200]),
        pair_count=Ordered([2000, 4000, 8000, 16_000]),
        pair_ending_share=Uniform(0.1, 0.9),
        reward_model_count=Ordered([1, 3, 5]),
        reward_model_hidden_dims=Ordered([[], [32], [64, 64], [128, 128]]),
        reward_model_lr=Log(1e-4, 1e-2),
        reward_model_pruning=Uniform(0.0, 0.5),
        reward_model_sparsity=Log(0.01, 1.0),
    )
    return replace(space, cheapen=(*space.cheapen, "pair_count"))


ON_SAC, ON_PPO = sac.SPACES.each(with_reward_model), ppo.SPACES.each(with_reward_model)
