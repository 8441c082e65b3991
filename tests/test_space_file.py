"""`--space FILE`."""

from pathlib import Path

import pytest
from scripted import clip, scripted_study, values_of

from search_spaces.dimensions import Choice, Log, NearOne, Ordered, Uniform
from tuner import InputError
from tuner.study.defining import define
from tuner.study.resuming import check_same_study


def dimensions(text, encoding="utf-8", **options):
    Path("space.yaml").write_bytes(text.encode(encoding))
    return define(["Toy-v0"], "ppo", space=Path("space.yaml"), **options).space.dimensions


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("learning_rate: {low: 3e-4, high: 1E-3}", Log(3e-4, 1e-3)),
        ("gamma: {low: .9, high: '0.99'}", NearOne(0.9, 0.99)),
        ("gamma: {low: 0.9, high: 1}", Uniform(0.9, 1)),
        ("entropy_coeff: {low: 0, high: 0.01}", Uniform(0, 0.01)),
        ("value_coeff: {low: 0.1, high: 1}", Log(0.1, 1)),
        ("value_coeff: {Low: 0.1, HIGH: 1, scale: Linear}", Uniform(0.1, 1)),
        ("value_coeff: {options: [1, 0.5]}", Ordered([0.5, 1])),
        ("epoch_count: {low: 2, high: 12}", Uniform(2, 12, whole=True)),
        ("epoch_count: [8, 4, 8]", Ordered([4, 8])),
        ("actor_hidden_dims: [[64, 64], [32]]", Ordered([[32], [64, 64]])),
        ("actor_activations: [ReLU, sigmoid]", Choice(["relu", "sigmoid"])),
        ("value_clipping: [no, True]", Choice([False, True])),
    ],
)
def test_entries(line, expected):
    found = dimensions(line)
    assert found[line.partition(":")[0]] == expected
    assert found["clip_ratio"] == Uniform(0.1, 0.4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    text = "\r\n# narrower\r\nGamma:\r\n  low: 0.9\r\n\r\n  high: 0.99  \r\n"
    assert dimensions(text, encoding)["gamma"] == NearOne(0.9, 0.99)


LAUGHS = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a line for each hyperparameter"),
        ("gama: [0.9]", "Did you mean gamma"),
        ("gamma: 0.9", "--set fixes one value"),
        ("gamma: [0.9, 0.99]", "could be a range or two options"),
        ("gamma: {low: 0.99, high: 0.9}", "must be less"),
        ("gamma: {low: 0.9, high: 2}", "Bad value 2 for gamma"),
        ("gamma: {low: 0.9, hi: 1}", "Did you mean high"),
        ("gamma: {low: 0, high: 1, scale: log}", "low above 0"),
        ("schedule: {low: fixed, high: linear}", "Only numbers"),
        ("gamma: []", "1 to 100 options"),
        ("total_steps: [10, 20]", "same in all trials"),
        ("clip_ratio: [0.2]", "--set fixes clip_ratio"),
        ("max_cost: -1", "above 0"),
        ("gamma: [0.9]\ngamma: [0.8]", "line 2: found duplicate key"),
        ("gamma: [0.9]\nGAMMA: [0.8]", "twice"),
        ("gamma: [0.9\nlr: 1", "line 2"),
        ("gamma: !!python/name:os.getcwd", "could not determine a constructor"),
        pytest.param("gamma: " + "[" * 5000 + "]" * 5000, "nested", id="deep"),
        pytest.param("gamma: &a [*a]", "nested", id="endless"),
        pytest.param(LAUGHS, "more than 100,000 values", id="aliases"),
        pytest.param("#" * 200_000, "larger than", id="large"),
    ],
)
def test_a_bad_file_gets_one_line(text, message):
    with pytest.raises(InputError, match=message) as error:
        dimensions(text, pins={"clip_ratio": 0.3})
    assert "\n" not in str(error.value)


def test_trials_keep_to_the_changed_space():
    space = {"clip_ratio": {"low": 0.5, "high": 0.9}, "epoch_count": {"low": 1, "high": 4}}
    space |= {"value_coeff": [0.1, 0.2, 0.3], "max_cost": None}
    trials = scripted_study(clip, 20, space=space).record.trials[1:]
    assert all(0.5 <= value <= 0.9 for value in values_of("clip_ratio", trials))
    assert len(found := set(values_of("epoch_count", trials))) > 1 and found <= {1, 2, 3, 4}
    assert set(values_of("value_coeff", trials)) <= {0.1, 0.2, 0.3}


def test_nothing_that_the_file_says_is_overruled():
    narrow = {"low": 0.9991, "high": 0.9994, "scale": "linear"}
    changes = {"batch_count": [4, 4096], "gamma": narrow, "max_cost": "5"}
    space = define(["Toy-v0"], "ppo", space=changes).space
    assert (space.dimensions["batch_count"].options, space.max_cost) == ([4, 4096], 5)
    assert space.dimensions["gamma"].value(0.5) == 0.99925


def test_the_same_file_resumes_once_a_costly_winner_is_the_preset():
    changes = {"epoch_count": [20], "batch_count": [32], "actor_hidden_dims": [[256, 256]]}
    record = scripted_study(lambda agent, job: agent.epoch_count, 2, space=changes).record
    again = define(["Toy-v0"], "ppo", space=changes)
    assert again.space != record.definition.space
    check_same_study("study", record.definition, again, ["space"])
