"""GAIL's search spaces: PPO's, with the discriminator in place of what matters least."""

from search_spaces import ppo
from search_spaces.dimensions import Log, NearOne, Ordered, Uniform
from search_spaces.space import Space


def with_discriminator(space: Space) -> Space:
    return space.without("critic_activations", "schedule", "target_kl").refined(
        # Every step is paid at once for being like the expert's, so the task's horizon is no guide.
        gamma=NearOne(0.9, 0.997),
        demo_batch_size=Ordered([128, 256, 512]),
        disc_hidden_dims=Ordered([[32, 32], [64, 64], [128, 128]]),
        disc_input_noise=Uniform(0.0, 2.5),
        disc_lr=Log(1e-4, 3e-3),
        gen_replay_buffer_capacity=Ordered([4096, 32_768, 262_144]),
        n_disc_updates_per_round=Ordered([1, 2, 4, 8, 16]),
    )


SPACES = ppo.SPACES.each(with_discriminator)
