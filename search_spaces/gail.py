"""GAIL's search spaces: PPO's, with the discriminator in place of what matters least."""

from dataclasses import replace

from search_spaces import ppo
from search_spaces.dimensions import Log, NearOne, Ordered, Uniform
from search_spaces.space import Space


def with_discriminator(space: Space) -> Space:
    space = space.without("critic_activations", "schedule", "target_kl").refined(
        # Every step is paid at once for being like the expert's, so the task's horizon is no guide.
        gamma=NearOne(0.9, 0.997),
        # The reward keeps moving, so the policy must keep exploring.
        entropy_coeff=Log(1e-4, 3e-2),
        demo_batch_size=Ordered([128, 256, 512]),
        disc_hidden_dims=Ordered([[32, 32], [64, 64], [128, 128]]),
        disc_input_noise=Uniform(0.0, 3.0),
        disc_lr=Log(1e-4, 3e-3),
        gen_replay_buffer_capacity=Ordered([4096, 32_768, 262_144]),
        n_disc_updates_per_round=Ordered([1, 2, 4, 8, 16]),
        stray_margin=Log(0.1, 2.0),
    )
    return replace(space, cheapen=(*space.cheapen, "n_disc_updates_per_round"))


SPACES = ppo.SPACES.each(with_discriminator)
