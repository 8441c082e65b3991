"""Returns with and without each speed-up that is not exact. Nothing here is timed."""

import argparse

from harness import print_machine, print_table, returns, spread

from tuner.study.selection import difference_interval

SEEDS = range(5)
WIDE = ["--set=actor_hidden_dims=[256,256]", "--set=critic_hidden_dims=[256,256]"]
FLOAT32 = "--set=mixed_precision=false"
ENVPOOL = "--physics=envpool"
# The algorithm, the environment, the flags with the shortcut, and the flags without.
COMPARISONS = {
    "sac-bfloat16": ("sac", "HalfCheetah-v4", [], [FLOAT32]),
    "ppo-bfloat16": ("ppo", "HalfCheetah-v4", WIDE, [*WIDE, FLOAT32]),
    "walker-envpool": ("sac", "BipedalWalker-v3", [ENVPOOL], []),
    "lander-envpool": ("ppo", "LunarLander-v3", [ENVPOOL], []),
}


def compare(name: str) -> list[str]:
    algo, env, *variants = COMPARISONS[name]
    fast, plain = (returns(algo, env, SEEDS, *flags) for flags in variants)
    cells = spread(fast), spread(plain)
    return [name, env, *cells, "{:+,.0f} to {:+,.0f}".format(*difference_interval(fast, plain))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparisons", nargs="*", default=list(COMPARISONS))
    names = parser.parse_args().comparisons
    print_machine("envpool")
    print_table(
        ["", "environment", "with", "without", "95% interval on the difference"],
        map(compare, names),
    )
