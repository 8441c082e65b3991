"""RL Zoo's YAML, in both directions."""

import re
from dataclasses import replace
from typing import Any

from tuner.config import Hyperparams, title_of
from tuner.config.wrappers import WrapperCall
from tuner.errors import InputError
from tuner.formats import sb3
from tuner.formats.evaluator import value_of
from tuner.formats.python import Code
from tuner.formats.sb3_module import TARGET as SB3
from tuner.formats.settings import Imported, Settings, converted, shown
from tuner.formats.targets import Exported
from tuner.yaml_file import to_yaml

_OWN_KEYS = {
    "ppo": {"clip_range", "gae_lambda", "n_epochs", "vf_coef"},
    "sac": {"buffer_size", "gradient_steps", "learning_starts", "tau", "train_freq"},
}
_OTHER_ALGOS = {"a2c", "ars", "crossq", "ddpg", "dqn", "lstm", "qrdqn", "td3", "tqc", "trpo"}
_EVALUATED = ("normalize", "policy_kwargs", "replay_buffer_kwargs")


def algo_of(entries: list[Any], file_stem: str) -> str | None:
    """As the file's name or its keys show it."""
    words = set(re.split(r"[\W_]", file_stem))
    if other := words & _OTHER_ALGOS:
        raise InputError(f"By its name it is for {min(other).upper()}, which tuner does not have.")
    keys = {key for entry in entries if isinstance(entry, dict) for key in entry}
    algos = [algo for algo, own in _OWN_KEYS.items() if own & keys]
    algos = algos if len(algos) == 1 else [*words & _OWN_KEYS.keys()]
    return algos[0] if len(algos) == 1 else None


def from_zoo(algo: str, entry: Any) -> Imported:
    if algo not in _OWN_KEYS:
        raise InputError(f"RL Zoo has no {title_of(algo)}.")
    settings = Settings(entry)
    for key in _EVALUATED:
        value = settings.any(key)
        if isinstance(value, str):
            try:
                value = value_of(value)
            except InputError as error:
                reason = str(error).removeprefix("Line 1: ")  # of the string, not of the file
                raise InputError(f"Cannot read {key}: {reason}") from None
        settings.put(key, value)
    given = settings.any("env_wrapper", [])
    wrappers = [_wrapper(each) for each in (given if isinstance(given, list) else [given])]
    if frames := settings.take("frame_stack", 0):
        wrappers.append(f"FrameStackObservation(stack_size={frames}, padding_type='zero')")
    settings.put("wrappers", wrappers)
    return sb3.from_entry(algo, settings)


def _wrapper(given: Any) -> str:
    name, kwargs = next(iter(given.items())) if isinstance(given, dict) and given else (given, {})
    if not re.fullmatch(r"[\w.]+\.\w+", converted("env_wrapper", name, str)) or (
        isinstance(given, dict) and len(given) > 1
    ):
        raise InputError(f"env_wrapper should be module.Class, not {shown(given)}.")
    module, _, kind = name.rpartition(".")
    arguments = ", ".join(f"{k}={v!r}" for k, v in converted(name, kwargs or {}, dict).items())
    is_gymnasiums = re.fullmatch(r"gym(nasium)?\.wrappers(\..*)?", module)
    return f"{kind if is_gymnasiums else f'{module}:{kind}'}({arguments})"


def _to_entry(algo: str, hyperparams: Hyperparams) -> dict[str, Any]:
    entry = sb3.to_entry(algo, hyperparams)
    calls = [WrapperCall.parse(text) for text in entry.pop("wrappers")]
    entry["env_wrapper"] = [
        {name.replace(":", ".") if ":" in name else f"gymnasium.wrappers.{name}": kwargs}
        for name, args, kwargs in calls
        if not args
    ]
    policy = entry["policy_kwargs"]
    entry["policy_kwargs"] = repr(policy | {"activation_fn": Code(policy["activation_fn"])})
    return {key: value for key, value in entry.items() if value not in ([], {})}


TARGET = replace(SB3, name="RL Zoo", write=_to_entry, read=from_zoo)


def to_zoo(document: dict[str, Any]) -> Exported:
    entry, notes = TARGET.export(document)
    if len(entry.get("env_wrapper", [])) < len(document["hyperparams"]["env_kwargs"]["wrappers"]):
        notes.append("RL Zoo takes a wrapper's arguments only by name.")
    if "env_kwargs" in entry:
        notes.append("RL Zoo evaluates without env_kwargs, unless given --eval-env-kwargs.")
    return Exported.with_comments(to_yaml({document["env"] or "default": entry}), notes)
