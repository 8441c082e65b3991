"""An environment in plain Python, of the kind that users write."""

import gymnasium as gym
import numpy as np


class Drifter(gym.Env):
    """Steer a point with momentum to the origin."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (6,))
    action_space = gym.spaces.Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.velocity = self.np_random.uniform(-1, 1, 3), np.zeros(3)
        return self.observe(), {}

    def step(self, action):
        self.velocity = 0.9 * self.velocity + 0.1 * np.clip(action, -1, 1)
        self.position = self.position + 0.1 * self.velocity
        distance = float(np.linalg.norm(self.position))
        return self.observe(), -distance, distance < 0.05, False, {}

    def observe(self):
        return np.concatenate([self.position, self.velocity]).astype(np.float32)


gym.register("Drifter-v0", Drifter, max_episode_steps=200)
