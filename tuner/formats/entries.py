"""Telling a file's format, and finding the environments that it has settings for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from presets import files
from tuner.config import MODELS, model_for
from tuner.errors import InputError
from tuner.formats import ding, imitation, rsl_rl, zoo
from tuner.formats.evaluator import as_data, variables_of
from tuner.formats.evaluator.values import SPOILED
from tuner.formats.sb3_module import from_sb3
from tuner.formats.sections import from_sections
from tuner.formats.settings import Imported, Settings, shown
from tuner.yaml_file import read_yaml


class Entry(NamedTuple):
    env: str | None
    algo: str | None
    """Either is None if the file does not say."""
    read: Callable[[str], Imported]
    """Takes the algorithm. One entry may raise an `InputError`, and the rest be sound."""


def entries_in(path: Path) -> list[Entry]:
    suffix = Path(path.name.lower().removesuffix(".txt")).suffix
    if suffix == ".py":
        with naming(path):
            return _in_python(variables_of(_source(path)))
    if suffix in (".yaml", ".yml"):
        data = read_yaml(path, as_pyyaml=True)
        with naming(path):
            return _in_yaml(data, path.stem.lower())
    with as_input_error():
        data = files.read_json(path)
    if imitation.is_config(data):
        env = _text(Settings(data).any("environment.gym_id"))
        return [Entry(env, "gail", partial(imitation.from_imitation, config=data))]
    return [entry_of(data, path)]


def entry_of(data: Any, path: Path) -> Entry:
    """Of a preset document, or of its three sections alone."""
    if isinstance(data, dict) and "agent_kwargs" in data:
        data = {"hyperparams": data}
    with as_input_error():
        document = files.as_document(data, path)

    def read(algo: str) -> Imported:
        hyperparams = model_for(algo).parse(document["hyperparams"])
        return Imported(algo, hyperparams, [], document["provenance"])

    algo = document.get("algo")
    return Entry(_text(document.get("env")), None if algo is None else str(algo).lower(), read)


@contextmanager
def naming(what: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


@contextmanager
def as_input_error() -> Iterator[None]:
    try:
        yield
    except files.PresetError as error:
        raise InputError(str(error)) from None


def _source(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            source = file.read(files.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    if len(source) > files.MAX_BYTES:
        raise InputError(f"It is larger than {files.MAX_BYTES:,} bytes.")
    return source


def _in_yaml(data: Any, stem: str) -> list[Entry]:
    if not isinstance(data, dict) or not data:
        raise InputError("It holds no settings by environment.")
    if "agent_kwargs" in data:
        return [Entry(None, None, partial(from_sections, entry=data))]
    if "algorithm" in data:
        return [Entry(_text(data.get("env_id")), "ppo", partial(rsl_rl.from_config, config=data))]
    if data.keys() & {"n_timesteps", "policy"}:
        data = {None: data}
    algo = zoo.algo_of(list(data.values()), stem)
    return [Entry(_text(env), algo, partial(zoo.from_zoo, entry=e)) for env, e in data.items()]


def _in_python(variables: dict[str, Any]) -> list[Entry]:
    def read_sections(env: Any, entry: Any, algo: str) -> Imported:
        imported = from_sections(algo, as_data(entry))
        with suppress(InputError, LookupError, TypeError):
            imported.provenance = {**as_data(variables["provenance"])[algo][env]}
        return imported

    if entries := [
        Entry(_text(env), algo, partial(read_sections, env, entry))
        for algo in MODELS
        for env, entry in _table(variables.get(f"{algo}_hyperparams", {})).items()
    ]:
        return entries
    if "model_kwargs" in variables:
        imported = from_sb3(variables)
        return [Entry(_text(as_data(variables.get("env_id"))), imported.algo, lambda _: imported)]
    if name := _ding_config(variables):
        config = as_data(variables[name])
        algo = ding.algo_of(config, as_data(variables.get("create_config")))
        env = _text(Settings(config).any("env.env_id"))
        return [Entry(env, algo, partial(ding.from_ding, config=config))]
    raise InputError(
        "It defines no ppo_hyperparams, sac_hyperparams, main_config, exp_config or model_kwargs."
    )


def _ding_config(variables: dict[str, Any]) -> str | None:
    return next((name for name in ("main_config", "exp_config", "cfg") if name in variables), None)


def _table(value: Any) -> dict[Any, Any]:
    """Its entries, which may yet be unreadable."""
    if not isinstance(value, dict) or SPOILED in value:
        raise InputError(f"The table of presets is {shown(as_data(value))}, not a dict.")
    return value


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
