"""Reading a user's YAML file, as data alone and within limits, and writing one."""

import warnings
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from tuner.errors import InputError

MAX_BYTES = 100_000
MAX_DEPTH = 16
MAX_VALUES = 100_000
"""With every alias written out."""


class _AsPyYAML(SafeConstructor):
    def construct_yaml_bool(self, node: Any) -> Any:
        return node.value if node.value.lower() in ("n", "y") else super().construct_yaml_bool(node)

    def construct_ordered_dict(self, node: Any) -> Any:
        """As in the config.yml beside a model of RL Zoo's. Nothing is called."""
        [pairs] = self.construct_sequence(node, deep=True)
        return dict(pairs)


_AsPyYAML.add_constructor("tag:yaml.org,2002:bool", _AsPyYAML.construct_yaml_bool)
_AsPyYAML.add_constructor(
    "tag:yaml.org,2002:python/object/apply:collections.OrderedDict",
    _AsPyYAML.construct_ordered_dict,
)


def read_yaml(path: Path, *, as_pyyaml: bool = False) -> Any:
    """Other libraries' files are read `as_pyyaml` reads them: `no` and `off` are false."""
    yaml = YAML(typ="safe", pure=True)
    if as_pyyaml:
        yaml.version, yaml.Constructor = (1, 1), _AsPyYAML
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        with warnings.catch_warnings(action="ignore"):  # that 3e-4 has no dot
            data = yaml.load(content)
        _check_extent(data)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except RecursionError:
        raise InputError(f"Cannot read {path}: it is nested more than {MAX_DEPTH} deep.") from None
    except (YAMLError, AttributeError, KeyError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", error)).partition("\n")[0]
        where = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"Cannot read {path}{where}: {problem:.200}.") from None
    return data


def to_yaml(data: Any) -> str:
    """In YAML 1.1, as PyYAML reads it: it would take 1e-05 for text."""
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.version, yaml.width, yaml.default_flow_style = (1, 1), 200, False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump(data, text)
    return text.getvalue().removeprefix("%YAML 1.1\n---\n")


def _check_extent(data: Any) -> None:
    pending = [(data, 0)]
    for _ in range(MAX_VALUES):
        value, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(value, dict | list | tuple):
            items = value.values() if isinstance(value, dict) else value
            pending += [(item, depth + 1) for item in items]
        if not pending:
            return
    raise ValueError(f"it has more than {MAX_VALUES:,} values")
