"""The presets that come with tuner, and the studies behind them."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import DEFAULT

import presets
from presets import files
from tuner import library
from tuner.errors import InputError
from tuner.study.defining import define
from tuner.study.record import Record
from tuner.study.resuming import check_same_software
from tuner.study.storage import Storage

STUDIES = Path(__file__).parents[1] / "benchmarks" / "studies.db"
TUNED = [
    ("ppo", "Ant-v4"),
    ("ppo", "BipedalWalker-v3"),
    ("ppo", "HalfCheetah-v4"),
    ("ppo", "Hopper-v4"),
    ("ppo", "Swimmer-v4"),
    ("ppo", "Walker2d-v4"),
    ("ppo", "default"),
    ("sac", "HalfCheetah-v4"),
]


@pytest.mark.parametrize(("algo", "key"), TUNED)
def test_a_shipped_preset_is_its_studys_export(cli, algo, key):
    shutil.copy(STUDIES, "studies.db")
    shipped = files.path_of(files.SHIPPED, algo, key).read_text()
    study = json.loads(shipped)["provenance"]["study"]
    assert cli("export", "--study", study, "--format", "json").out == shipped
    trials = json.loads(cli("status", "--study", study, "--json").out)["trials"]
    assert trials["complete"] + trials["pruned"] + trials["diverged"] >= 40


def test_a_study_scored_with_the_box2d_wheel_goes_on_with_box2d_py():
    shutil.copy(STUDIES, "studies.db")
    with Storage(Path("studies.db")).open() as database:
        stored = Record.find(database, "ppo-BipedalWalker-v3").definition

    def resume_with(version):
        traits = stored.traits | {"Box2D": version}
        check_same_software("walker", stored, stored.model_copy(update={"traits": traits}))

    resume_with("2.3.8")
    with pytest.raises(InputError, match=r"with Box2D 2\.3\.10, and this is 2\.4\.0"):
        resume_with("2.4.0")


def test_the_studies_stay_small():
    assert STUDIES.stat().st_size < 10**7


@pytest.mark.parametrize("version", ["v3", "v5"])
def test_a_mujoco_preset_serves_the_other_versions_and_says_where_it_was_tuned(version):
    key = f"HalfCheetah-{version}"
    assert presets.ppo_hyperparams[key] == presets.ppo_hyperparams["HalfCheetah-v4"]
    assert presets.provenance["ppo"][key]["env"] == "HalfCheetah-v4"
    assert define([key], "ppo").baseline == presets.ppo_hyperparams["HalfCheetah-v4"]


def test_an_export_replaces_one_version_alone():
    shipped = presets.ppo_hyperparams["HalfCheetah-v4"]
    library.add(DEFAULT, lambda known: "HalfCheetah-v5")
    assert presets.ppo_hyperparams["HalfCheetah-v5"] == DEFAULT["hyperparams"] != shipped
    assert presets.ppo_hyperparams["HalfCheetah-v4"] == shipped
