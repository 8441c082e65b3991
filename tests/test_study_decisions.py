"""Sampling, pruning, confirmation, test and export, on scripted training."""

import json
import math
import random
from itertools import count
from pathlib import Path
from statistics import median

import optuna
import pytest
from helpers import DEFAULT, hyperparams
from scripted import clip, scripted_study, stored, values_of

import presets
from tuner import TrainingError, library
from tuner.study.budget import Budget
from tuner.study.export import export_preset
from tuner.study.record import Record
from tuner.study.selection import difference_interval, finalist_count
from tuner.study.status import describe
from tuner.study.storage import Storage

BASELINE_CLIP = DEFAULT["hyperparams"]["agent_kwargs"]["clip_ratio"]


def baseline_is_best(agent, job):
    return -abs(agent.clip_ratio - BASELINE_CLIP)


def test_the_search_closes_in_on_the_optimum():
    record = scripted_study(
        lambda agent, job: -abs(math.log(agent.actor_noise_std / 0.2)), 80
    ).record
    late = [trial.hyperparams["agent_kwargs"]["actor_noise_std"] for trial in record.trials[-20:]]
    assert sum(0.15 < value < 0.27 for value in late) >= 12  # by chance, 6


def test_the_search_begins_near_the_baseline_and_leaves_a_bad_one_behind():
    bad = hyperparams(learning_rate=1e-4).model_dump()
    record = scripted_study(lambda agent, job: agent.learning_rate, 80, preset=bad).record
    rates = values_of("learning_rate", record.trials)
    assert median(rates[1:6]) < 2.5e-4 and median(rates[-20:]) > 1.5e-3  # by chance, 5.5e-4


@pytest.mark.parametrize("sampler", ["tpe", "random"])
@pytest.mark.parametrize(("pruner", "prunes"), [("median", True), ("none", False)])
def test_the_plain_samplers_and_pruners(sampler, pruner, prunes):
    record = scripted_study(clip, 80, sampler=sampler, pruner=pruner).record
    assert (describe(record)["trials"]["pruned"] > 5) == prunes
    assert (median(values_of("clip_ratio", record.trials[20:])) > 0.32) == (sampler == "tpe")


def test_costly_trials_that_are_no_better_get_little_of_the_time():
    def costly_steps(sampler):
        luck = random.Random(0)
        study = scripted_study(
            lambda a, job: luck.random(), 100, sampler, algo="sac", sampler=sampler
        )
        costs = [
            study.record.definition.parse(t.hyperparams).learning_cost()
            for t in study.record.trials
        ]
        return sum(
            t.progress.steps
            for t, cost in zip(study.record.trials, costs, strict=True)
            if cost > 350
        )

    assert costly_steps("prior") < costly_steps("random") / 2


def test_a_trial_that_runs_far_past_its_expected_cost_is_stopped():
    starts = count()

    def pace(hyperparams, job):
        return hyperparams.learning_cost() * (30 if next(starts) == 6 else 1)

    trials = scripted_study(lambda agent, job: 1, 9, pace=pace).record.trials
    assert [trial.number for trial in trials if trial.state == "pruned"] == [6]


def test_spare_workers_begin_the_next_stage_and_change_no_result():
    plain = {"sampler": "random", "pruner": "none", "steps": 500, "gym_kwargs": {"size": 2}}
    alone, together = (scripted_study(clip, 8, str(n), workers=n, **plain) for n in (1, 3))
    assert describe(together.record) == describe(alone.record) | {"study": "3"}
    assert together.pool.idle_turns <= 8  # during the last runs of the test alone


def test_the_worse_are_pruned_but_never_the_baseline_or_before_30_percent():
    def baseline_is_worst(agent, job):
        return 0 if agent.clip_ratio == BASELINE_CLIP else agent.clip_ratio

    record = scripted_study(baseline_is_worst, 40).record
    assert record.trials[0].hyperparams == DEFAULT["hyperparams"]
    assert record.trials[0].state == "complete"
    pruned = [trial for trial in record.trials if trial.state == "pruned"]
    assert len(pruned) >= 4
    assert {len(trial.progress.curve) for trial in pruned} <= {3, 6}
    assert max(record.trials, key=lambda trial: trial.score).state == "complete"


def test_a_lucky_seed_does_not_win():
    jobs = []

    def lucky_second_trial(agent, job):
        jobs.append(job)
        if job.hyperparams == jobs[min(1, len(jobs) - 1)].hyperparams and len(jobs) > 1:
            return -5 if job.final else 100
        return agent.clip_ratio

    record = scripted_study(lucky_second_trial, 20).record
    best = sorted(record.trials, key=lambda trial: -trial.score)
    assert record.verdict.candidates == [0, 1, best[1].number]
    assert describe(record)["winner"]["trial"] == best[1].number
    assert describe(record)["winner"]["test_returns"] == pytest.approx([best[1].score] * 5)


def test_a_finalist_that_diverges_in_confirmation_does_not_win():
    seeds = []

    def diverges_once(agent, job):
        seeds.extend([job.seed] if job.final else [])
        if agent.clip_ratio == BASELINE_CLIP:
            return 0
        return None if seeds and job.seed == seeds[0] else 1

    assert describe(scripted_study(diverges_once, 3).record)["winner"]["trial"] == 0


def test_no_seed_serves_two_stages_and_each_test_has_new_ones():
    first = scripted_study(clip, 6)
    assert len(first.jobs) == 6 + 2 * 3 + 2 * 5
    extended, follow_up = scripted_study(clip, 12), scripted_study(clip, 2, "follow-up")
    assert sum(not job.final for job in extended.jobs) == 6
    assert len({str(trial.hyperparams) for trial in extended.record.trials}) == 12

    rounds = extended.record.rounds + follow_up.record.rounds
    seeds = [trial.seeds[0] for trial in extended.record.trials] + rounds[0].confirm_seeds
    seeds += [seed for round_ in rounds for seed in round_.test_seeds]
    assert len(set(seeds)) == len(seeds) == 12 + 3 + 3 * 5


def test_a_finished_study_trains_nothing():
    first = scripted_study(clip, 4)
    for trials in (4, 2):
        again = scripted_study(clip, trials)
        assert (again.jobs, again.key) == ([], first.key)
        assert describe(again.record) == describe(first.record)


def test_a_winning_baseline_is_tested_once():
    study = scripted_study(baseline_is_best, 4)
    status = describe(study.record)
    assert status["winner"].items() >= status["baseline"].items()
    assert len(study.jobs) == 4 + 2 * 3 + 5


def test_a_baseline_outside_the_space_is_kept_whole_and_pins_hold():
    outside = hyperparams(gamma=0.5, actor_hidden_dims=[7], value_coeff=2).model_dump()
    library.add(DEFAULT | {"hyperparams": outside}, lambda known: "Toy-v0")
    trials = scripted_study(clip, 14, pins={"learning_rate": 0.02}).record.trials
    agents = [trial.hyperparams["agent_kwargs"] for trial in trials]
    assert agents[0] == outside["agent_kwargs"] | {"learning_rate": 0.02}
    assert {(agent["learning_rate"], agent["value_coeff"]) for agent in agents} == {(0.02, 2)}


@pytest.mark.parametrize(
    ("has_preset", "score", "options", "key"),
    [
        (False, clip, {}, "Toy-v0"),
        (False, baseline_is_best, {"steps": 1000}, "Toy-v0"),
        (False, clip, {"gym_kwargs": {"size": 2}}, "study"),
        (True, clip, {}, "Toy-v0"),
        (True, baseline_is_best, {}, "study"),
        (True, clip, {"steps": 1000}, "study"),
        (True, clip, {"pins": {"gamma": 0.5}}, "study"),
        (True, clip, {"steps": 1000, "name": "Toy-v0"}, "ppo-Toy-v0"),
        (True, clip, {"steps": 1000, "name": "Walker2d-v4"}, "ppo-Walker2d-v4"),
        (True, clip, {"steps": 1000, "name": "default"}, "ppo-default"),
    ],
)
def test_which_key_the_winner_takes(has_preset, score, options, key):
    if has_preset:
        library.add(DEFAULT, lambda known: "Toy-v0")
    study = scripted_study(score, 6, **options)
    winner = describe(study.record)["winner"]
    assert study.key == key
    assert presets.ppo_hyperparams[key] == winner["hyperparams"]
    assert presets.provenance["ppo"][key]["test_returns"] == winner["test_returns"]
    assert export_preset(study.record, force=True)[0] == "Toy-v0"


@pytest.mark.parametrize("has_preset", [False, True])
def test_a_winner_that_the_test_refutes_leaves_the_key_alone(has_preset, cli):
    if has_preset:
        library.add(DEFAULT, lambda known: "Toy-v0")

    def lucky_until_the_test(agent, job):
        if agent.clip_ratio == BASELINE_CLIP:
            return random.Random(job.seed).random()
        return -5 if stored().definition.stage_of(job.seed) == "test" else 5

    before = presets.ppo_hyperparams.get("Toy-v0")
    assert scripted_study(lucky_until_the_test, 4).key == "study"
    assert presets.ppo_hyperparams.get("Toy-v0") == before
    assert "baseline is better. To choose again" in cli("status", "--study", "study").out


@pytest.mark.parametrize("pruner", ["halving", "none"])
def test_the_time_left_is_about_right_from_the_first_trial_on(pruner):
    study = scripted_study(lambda a, job: random.Random(job.seed).random(), 30, pruner=pruner)
    after_one = next(each for each in study.shown if each.done == 1)
    assert after_one.seconds_left == pytest.approx(describe(study.record)["seconds"], rel=0.25)


def test_a_stalled_search_says_for_how_long():
    study = scripted_study(lambda agent, job: 1, 22)
    best = {each.done: each.best for each in study.shown if each.stage == "search"}
    assert best[20] == "1.0 by the baseline"
    assert best[22] == "1.0 by the baseline, unbeaten for 21 trials"


def test_a_stopped_search_goes_on_to_its_proof_if_fewer_trials_are_asked_for():
    turns = iter(range(500))

    def impatient(agent, job):
        if next(turns) == 9:
            raise KeyboardInterrupt
        return agent.clip_ratio

    with pytest.raises(KeyboardInterrupt):
        scripted_study(impatient, 500)
    record = scripted_study(clip, 1).record
    assert record.finished_count == record.verdict.searched == 9
    assert len(record.verdict.candidates) == 3


def test_an_extended_study_replaces_its_own_preset():
    scripted_study(clip, 2)
    extended = scripted_study(clip, 15)
    assert extended.key == "Toy-v0"
    assert presets.provenance["ppo"]["Toy-v0"]["trial"] == extended.record.verdict.winner > 1


def test_a_preset_that_was_edited_since_is_not_replaced():
    scripted_study(clip, 2)
    path = Path("presets/ppo/Toy-v0.json")
    path.write_text(path.read_text().replace("1000000", "5000"))
    assert scripted_study(clip, 2).key == "study"
    assert presets.ppo_hyperparams["Toy-v0"]["runner_kwargs"]["total_steps"] == 5000
    assert scripted_study(clip, 1, "next").record.definition.steps == 1_000_000


def test_an_untested_export_as_baseline_gets_new_seeds_too():
    first = scripted_study(clip, 3)
    export_preset(first.record, trial=2, force=True)
    later = scripted_study(clip, 3, "later")
    assert not {job.seed for job in first.jobs} & {job.seed for job in later.jobs}


def test_a_study_survives_what_other_programs_do_to_it():
    before = describe(scripted_study(clip, 3).record)
    old = optuna.load_study(study_name="study", storage="sqlite:///studies.db")
    # The dashboard renames by copying the trials and the user attributes.
    new = optuna.create_study(
        study_name="new", storage="sqlite:///studies.db", direction="maximize"
    )
    new.add_trials(old.trials)
    for key, value in old.user_attrs.items():
        new.set_user_attr(key, value)
    new.enqueue_trial({"gamma": 0.9})
    assert describe(scripted_study(clip, 3, "new").record) == before | {"study": "new"}
    assert scripted_study(clip, 5, "new").record.finished_count == 5


def test_a_round_that_a_timeout_began_is_finished_and_then_the_search_goes_on():
    record = scripted_study(clip, 3).record
    record.rounds[0].requested, record.rounds[0].finished = 6, False
    record.save_rounds()
    rounds = scripted_study(clip, 6).record.rounds
    assert [(round_.searched, round_.finished) for round_ in rounds] == [(3, True), (6, True)]


def test_finalists_scale_with_the_trials():
    assert [finalist_count(trials) for trials in (1, 10, 30, 100, 500, 9000)] == [1, 2, 3, 5, 8, 8]


def test_a_timeout_sets_time_aside_and_drops_finalists():
    record = scripted_study(clip, 40).record  # a run takes 10 s, and there are three finalists
    assert Budget(99, 3, 5, 1).reserved_seconds(record) == pytest.approx(264)
    for timeout, candidates in ((1000, 4), (200, 3), (10, 2)):
        assert len(Budget(99, 3, 5, 1, timeout).affordable_candidates(record)) == candidates


def test_the_interval():
    # The means differ by 10 with a standard error of 1, and t at 8 degrees of freedom is 2.306.
    interval = difference_interval([11, 12, 13, 14, 15], [1, 2, 3, 4, 5])
    assert interval == pytest.approx((7.694, 12.306), abs=1e-3)
    assert difference_interval([5, 5], [2, 2]) == (3, 3)
    assert difference_interval([5, 5], [5, 5]) == (0, 0)
    assert difference_interval([5], [2]) is difference_interval([5, None], [2, 3]) is None


def test_status_ranks_the_trials_of_a_search_under_way(cli):
    record = scripted_study(clip, 12, pruner="none").record
    assert "best so far" not in cli("status", "--study", "study").out
    with Storage("studies.db").open() as database:
        reopened = Record(database, "study")
        reopened.rounds.clear()
        reopened.save_rounds()

    status = json.loads(cli("status", "--study", "study", "--json").out)
    scores = [leader["search_score"] for leader in status["leaders"]]
    assert scores[:5] == pytest.approx(sorted(values_of("clip_ratio", record.trials))[::-1][:5])
    assert sum(leader["is_baseline"] for leader in status["leaders"]) == 1
    assert status["seconds"] == 10 * (12 + len(record.runs))
    shown = cli("status", "--study", "study").out
    assert f"trial {status['leaders'][0]['trial']} " in shown and "the baseline" in shown


def test_status_marks_the_result_from_before_an_extension(cli):
    scripted_study(clip, 4)
    assert "from before" not in cli("status", "--study", "study").out
    calls = count()
    with pytest.raises(TrainingError):
        scripted_study(lambda agent, job: "bug" if next(calls) else 1, 30)
    assert "This is its result from before" in cli("status", "--study", "study").out
