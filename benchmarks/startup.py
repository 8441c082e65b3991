"""How long the quick things take, each in a new process."""

from statistics import median

from harness import print_table, python

REPEATS = 20
TIMED_IMPORT = """
from time import perf_counter
started = perf_counter()
from presets import ppo_hyperparams
print(perf_counter() - started)
"""

if __name__ == "__main__":
    seconds = {
        "`tuner --help`": [python("-m", "tuner", "--help", cores=1)[1] for _ in range(REPEATS)],
        "`from presets import ppo_hyperparams`": [
            float(python("-c", TIMED_IMPORT, cores=1)[0]) for _ in range(REPEATS)
        ],
    }
    print_table(["", "median"], ([k, f"{median(v) * 1000:.0f} ms"] for k, v in seconds.items()))
