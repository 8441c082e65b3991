import copy
import json
import pickle
import re
from pathlib import Path

import pytest
from helpers import DEFAULT, hyperparams

import presets
from tuner import InputError, library
from tuner.config import PPOHyperparams


def add(key, document):
    return library.add(document, lambda known: key)[1]


def document(**changes):
    return DEFAULT | {"hyperparams": hyperparams(**changes).model_dump()}


def gamma(key):
    return presets.ppo_hyperparams[key]["agent_kwargs"]["gamma"]


def test_every_shipped_preset_is_complete():
    assert "default" in presets.ppo_hyperparams
    for preset in presets.ppo_hyperparams.values():
        assert PPOHyperparams.parse(preset).model_dump() == preset


@pytest.mark.parametrize(
    "change",
    [
        lambda all_, agent: all_.pop("default"),
        lambda all_, agent: all_["default"].clear(),
        lambda all_, agent: agent.update(gamma=0),
        lambda all_, agent: agent.__setitem__("gamma", 0),
        lambda all_, agent: agent.__ior__({"gamma": 0}),
        lambda all_, agent: agent["actor_hidden_dims"].append(1),
        lambda all_, agent: agent["actor_hidden_dims"].__imul__(2),
    ],
)
def test_frozen_at_every_depth_and_after_pickling(change):
    for all_ in (presets.ppo_hyperparams, pickle.loads(pickle.dumps(presets.ppo_hyperparams))):
        with pytest.raises(TypeError, match="deepcopy"):
            change(all_, all_["default"]["agent_kwargs"])


def test_a_preset_is_otherwise_ordinary_data():
    preset = presets.ppo_hyperparams["default"]
    assert json.loads(json.dumps(preset)) == dict(**preset) == DEFAULT["hyperparams"]
    mine = copy.deepcopy(preset)
    assert type(mine) is type(mine["agent_kwargs"]) is dict
    assert type(mine["agent_kwargs"]["actor_hidden_dims"]) is list


def test_importing_needs_only_the_standard_library(python):
    root = str(Path(presets.__file__).parents[1])
    code = f"import sys; sys.path.append({root!r}); from presets import *; print(*provenance)"
    assert python("-S", "-c", code) == "ppo sac gail trex trex_ppo erl"


def test_exports_are_laid_over_the_shipped_presets_from_any_folder_below(python, monkeypatch):
    path = add("default", document(gamma=0.5))
    code = "from presets import *; print(ppo_hyperparams['default']['agent_kwargs']['gamma'])"
    assert python("-c", code) == "0.5"  # beside the bare presets/ folder
    Path("a/b").mkdir(parents=True)
    monkeypatch.chdir("a/b")
    assert gamma("default") == 0.5
    assert presets.provenance["ppo"]["default"]["file"] == str(path)
    assert add("other", document()).parent == path.parent


def test_the_environment_variable_wins(monkeypatch):
    add("mine", document(gamma=0.1))
    monkeypatch.setenv("TUNER_PRESETS", "else/where")
    assert add("mine", document(gamma=0.2)) == Path("else/where/ppo/mine.json").resolve()
    assert gamma("mine") == 0.2


def test_a_replaced_preset_is_kept():
    for value in (0.1, 0.2, 0.2, 0.3):
        add("mine", document(gamma=value))
    kept = [json.loads(p.read_text()) for p in sorted(Path("presets/ppo/replaced").iterdir())]
    assert kept == [document(gamma=0.1), document(gamma=0.2)]
    assert gamma("mine") == 0.3


@pytest.mark.parametrize("key", ["../../up", "ALE/Pong-v5", ".hidden", "my:Env-v0", "50% é"])
def test_a_key_is_never_a_path(key):
    assert add(key, document(gamma=0.5)).parent == Path("presets/ppo").resolve()
    assert gamma(key) == 0.5


@pytest.mark.parametrize("theirs", ["presets/camera.json", "presets.py", "presets"])
def test_someone_elses_presets_are_left_alone(theirs):
    Path(theirs).parent.mkdir(exist_ok=True)
    Path(theirs).write_text("")
    before = set(Path().rglob("*"))
    with pytest.raises(InputError, match="TUNER_PRESETS"):
        add("mine", document())
    assert set(Path().rglob("*")) == before


TEXT = json.dumps(document(learning_rate=0.0003), indent=2)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n\r\n").encode(),
        TEXT.replace("0.0003", '"3e-4"').replace("1000000", "1e6").replace("tanh", "Tanh").encode(),
        TEXT.replace('"format_version": 1', '"format_version": "1"').encode(),
        json.dumps(json.loads(TEXT)["hyperparams"]).encode(),
    ],
    ids=["bom", "utf-16", "crlf", "as typed", "quoted version", "sections only"],
)
def test_a_file_as_people_save_it(content):
    Path("preset.json").write_bytes(content)
    read = library.given_preset("ppo", Path("preset.json"), "default")
    assert read.hyperparams == hyperparams(learning_rate=3e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[:-9], "as JSON"),
        ("[]", "not a preset"),
        (TEXT.replace('"format_version": 1', '"format_version": 2'), "Upgrade tuner"),
        (TEXT.replace('"gamma"', '"gama"'), "Did you mean gamma"),
        (re.sub('"gamma": .*', "", TEXT), "lacks gamma"),
        (TEXT.replace('"gamma"', '"gamma": 0.5, "gamma"'), "twice"),
        (TEXT.replace('"ppo"', '"sac"'), "is for sac"),
        ("[" * 100_000, "nested"),
        (" " * 2**21, "larger"),
    ],
    ids=lambda text: text[:14],
)
def test_a_bad_file_is_named(content, message):
    Path("preset.json").write_text(content)
    with pytest.raises(InputError, match=f"preset.json.*{message}"):
        library.given_preset("ppo", Path("preset.json"), "default")
