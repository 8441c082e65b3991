"""Starting points, several seeds and environments, and what the summary says."""

import json
from pathlib import Path

import pytest
from helpers import DEFAULT, hyperparams
from scripted import clip, scripted_study, stored, values_of

import presets
import tuner
from tuner.study.export import export_preset, preset_document
from tuner.study.results import Scale
from tuner.study.scoring import normalised
from tuner.study.status import describe
from tuner.terminal import summary
from tuner.training.evaluation import random_return
from tuner.training.job import Job

BASELINE_CLIP = DEFAULT["hyperparams"]["agent_kwargs"]["clip_ratio"]


def test_a_given_preset_is_the_baseline_with_its_steps_and_new_seeds():
    mine = hyperparams(gamma=0.5, total_steps=777, gym_kwargs={"size": 2}).model_dump()
    Path("mine.json").write_text(json.dumps(mine))
    study = scripted_study(clip, 3, preset=Path("mine.json"))
    assert study.record.trials[0].hyperparams == mine
    assert {job.hyperparams["runner_kwargs"]["total_steps"] for job in study.jobs} == {777}
    other = scripted_study(clip, 3, "other")
    heir = scripted_study(clip, 3, "heir", preset=preset_document(study.record, trial=0))
    assert not {job.seed for job in study.jobs} & {job.seed for job in other.jobs + heir.jobs}


def test_an_earlier_studys_best_are_tried_first_on_this_studys_terms():
    first = scripted_study(clip, 20, "first", pins={"value_coeff": 7}, gym_kwargs={"size": 2})
    later = scripted_study(
        clip, 8, envs=["Other-v0"], steps=500, pins={"gamma": 0.9}, source=first.record
    )
    expected = hyperparams().parse(describe(first.record)["winner"]["hyperparams"])
    expected = expected.with_values({"total_steps": 500, "gamma": 0.9, "gym_kwargs": {}})
    assert (
        later.record.trials[0].hyperparams == hyperparams(total_steps=500, gamma=0.9).model_dump()
    )
    assert later.record.trials[1].hyperparams == expected.model_dump()
    assert values_of("value_coeff", later.record.trials).count(7) == 5
    assert not {job.seed for job in first.jobs} & {job.seed for job in later.jobs}
    with pytest.raises(tuner.InputError, match="is for ppo, not sac"):
        scripted_study(clip, 1, "sac", algo="sac", source=first.record)


def test_a_trial_is_scored_by_the_mean_of_its_seeds():
    study = scripted_study(lambda agent, job: job.seed, 3, seeds_per_trial=4)
    assert len({seed for trial in study.record.trials for seed in trial.seeds}) == 12
    assert [t.score for t in study.record.trials] == [sum(t.seeds) / 4 for t in study.record.trials]


@pytest.mark.parametrize(
    ("value", "scale", "expected"),
    [
        (-1200, (-1200, -200), 0),
        (-700, (-1200, -200), 0.5),
        (30, (10, 20), 1.693),
        (-220, (-200, -200), 0),
    ],
)
def test_normalised_scores(value, scale, expected):
    assert normalised(value, Scale(*scale)) == pytest.approx(expected, abs=1e-3)


def test_an_environment_with_large_returns_does_not_outweigh_the_others():
    def opposed(agent, job):
        rise = agent.clip_ratio - BASELINE_CLIP
        return 1000 - 1000 * rise if job.env == "Large-v0" else 1 + 10 * rise

    study = scripted_study(opposed, 20, envs=["Large-v0", "Small-v0"])
    status = describe(study.record)
    assert status["baseline"]["test_returns"] == [1] * 5
    assert status["baseline"]["test_returns_by_env"] == {
        "Large-v0": [1000] * 5,
        "Small-v0": [1] * 5,
    }
    assert status["winner"]["hyperparams"]["agent_kwargs"]["clip_ratio"] > BASELINE_CLIP + 0.05
    assert "Small-v0" in summary.study(status) and "1.000 ± 0.000" in summary.study(status)
    assert study.key == "study" and export_preset(study.record, force=True)[0] == "default"
    assert presets.ppo_hyperparams["default"] == status["winner"]["hyperparams"]


def test_real_seeds_and_environments_replay_from_a_shared_worker(cli):
    envs = ["--env", "toys:Match-v0", "--env", "toys:Aim-v0"]
    command = [
        "run",
        "--steps",
        2000,
        "--trials",
        3,
        "--test-seeds",
        2,
        "--study",
        "study",
        "--json",
    ]
    result = json.loads(cli(*command, *envs, "--seeds-per-trial", 2, "--workers", 3).out)
    record, winner = stored(), result["winner"]
    assert (
        record.scale_by_env["toys:Aim-v0"].random < -1 < record.scale_by_env["toys:Match-v0"].random
    )

    trial = record.trials[2]
    scores = [
        normalised(tuner.train(env, preset=trial.hyperparams, seed=seed)["curve"][-1], scale)
        for env, scale in record.scale_by_env.items()
        for seed in trial.seeds
    ]
    assert trial.progress.curve[-1] == pytest.approx(sum(scores) / 4, abs=1e-12)
    replay = tuner.train("toys:Aim-v0", preset=winner["hyperparams"], seed=result["test_seeds"][1])
    assert replay["return"] == winner["test_returns_by_env"]["toys:Aim-v0"][1]

    assert json.loads(cli(*command, *envs[2:], *envs[:2]).out) == result
    assert (
        "--seeds-per-trial was 2, now 3"
        in cli(*command, *envs, "--seeds-per-trial", 3, status=2).err
    )


def test_measuring_random_actions_leaves_no_word_from_mujoco(capfd):
    assert -400 < random_return(Job("HalfCheetah-v5", "ppo", DEFAULT["hyperparams"], 0)) < -150
    assert capfd.readouterr().err == "" and not any(Path().iterdir())


def test_the_summary_names_an_edge():
    text = summary.study(describe(scripted_study(clip, 60).record))
    assert "edge of a range" in text and "clip_ratio (high)" in text
    peak = scripted_study(lambda a, job: -abs(a.clip_ratio - 0.25), 30, "peak").record
    assert "clip_ratio" not in describe(peak)["winner"]["edges"]


def test_the_summary_says_when_noise_hides_the_gain():
    noisy = scripted_study(lambda a, job: a.clip_ratio + (job.seed % 100 if job.final else 0), 9)
    assert "not distinguishable from the baseline" in summary.study(describe(noisy.record))
