"""Python read as data, against Python itself on sources that these tests write."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuner.errors import InputError
from tuner.formats.evaluator import as_data, value_of, variables_of


def read(source):
    return as_data(variables_of(source)["c"])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "n = 8\nc = dict(a=n * 256 // 64, b=-2**-1, d=[64] * 2)",
            {"a": 32, "b": -0.5, "d": [64] * 2},
        ),
        ("import numpy as np\nc = [np.exp(0.0), int(1e3), float('3e-4')]", [1, 1000, 0.0003]),
        ("c = {'a': [1]}\n(c.get('a') or []).append(0 and 1)", {"a": [1, 0]}),
        ("a = {'x': 1}\nc = EasyDict(p=a, q=a)\nc.p.x = 2", {"p": {"x": 2}, "q": {"x": 1}}),
        ("from math import log2 as lg\nc = lg(8)", 3),
        ("import copy\na = {'x': [1]}\nc = copy.deepcopy(a)\na['x'][0] = 2", {"x": [1]}),
        ("a = {'x': [1]}\nc = a.copy()\na['x'] += [2]", {"x": [1, 2]}),
        (
            "from easydict import EasyDict\nc = EasyDict(dict(a=dict(b=1)))\nc.a.b *= 3",
            {"a": {"b": 3}},
        ),
        ("c = {**{'a': 1}, 'b': 2} | dict(b=3)\nc.update(d=4)\ndel c['a']", {"b": 3, "d": 4}),
        ("a, (b, d) = 1, [2, 3]\nc: str = f'{a}-{d}' if b > 1 else None", "1-3"),
        ("c = [1]\nif __name__ == '__main__':\n    c.append(2)\nelse:\n    c.append(3)", [1, 3]),
        ("import torch.nn as nn\nc = [nn.ReLU, nn.Tanh()]", ["torch.nn.ReLU", "torch.nn.Tanh"]),
        ("c = {'a': 'b'}\nprint(c)\nx = os.path.join(c['a'])\nfor k in c: print(k)", {"a": "b"}),
        ("c = [1]\nother = [x for x in range(3)]\ndef f():\n    c.append(1)", [1]),
    ],
)
def test_what_is_read(source, expected):
    assert read(source) == expected


@pytest.mark.parametrize(
    "change",
    [
        "c['a'] = compute()",
        "c = [x for x in 'ab']",
        "tweak(c)",
        "c['b'].reverse()",
        "for k in c: c[k] = 1",
        "for part in [alias]: part.append(1)",
        "c['a'] = 1 / 0",
        "c['a'] = RATE",
        "c['a'] = c['nothing']",
        "c.update(load())",
        "c[key()] = 1",
        "own()",
        "run(own)",
        "c.update(**vars(args))",
        "tweak(c, **options)",
        "parts = [x for x in [alias]]; parts[0].append(1)",
        "c[key()].append(1)",
        "tweak(c); c = c.get('a')",
        "with paths: from local import c",
        "if random(): c = {}",
        "c['a'] = 9**9**9",
        "c['a'] = ]",
    ],
)
def test_what_feeds_the_config_and_cannot_be_read_is_an_error_with_its_line(change):
    source = f"c = dict(a=0, b=[1, 2]); alias = c['b']\ndef own(): c['a'] = 1\n{change}\n"
    with pytest.raises(InputError, match=r"^Line 3: "):
        read(source)


def test_nothing_is_executed():
    Path("module.py").write_text("open('ran', 'w')")
    assert read("import module\nopen('ran', 'w')\nexec('open(\"ran\", \"w\")')\nc = 1") == 1
    with pytest.raises(InputError, match="would have to be run"):
        value_of("dict(net_arch=open('ran', 'w'))")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "source",
    [
        "c = [0] * 10**12",
        "c = 'ab'\n" + "c = c + c\n" * 60,
        "c = 'ab'\n" + "c = f'{c}{c}'\n" * 60,
        "c = [1]\n" + "c = [c, c]\n" * 30,
        "c = [1]\n" + "c = [*c, *c]\n" * 60,
        "c = (1,)\n" + "c = (c, c)\n" * 60 + "c = {c: c == c}",
        "c = 3\n" + "c = c * c\n" * 60,
        "c = {}\nc['c'] = c",
        "import copy\nc = {}\nc['c'] = c\nc = copy.deepcopy(c)",
        "c = " + "[" * 5000,
        "c = " + "1+" * 50_000 + "1",
        "c = round(1, -10**9) + '%1000000000d' % 1",
    ],
    ids=range(12),
)
def test_what_would_take_for_ever_is_refused(source):
    with pytest.raises(InputError):
        read(source)


NAMES = st.sampled_from("abc")
ATOMS = NAMES | st.sampled_from(["0", "1", "-2", "0.5", "'k'", "None", "True", "[]", "{}"])
FORMS = """({}+{}) ({}*{}) ({}-{}) ({}/{}) ({}//{}) ({}%{}) ({}|{}) ({}<{}) ({}=={}) [{},{}]
    ({},{}) {{'k':{},1:{}}} dict({},k={}) {}[{}] max({},{}) (int({}),float({})) [*{},{}]
    (len({}),str({})) [deepcopy({}),{}.copy()] {}.get({}) {}.pop({}) [{}.k,{}] f({},{})
    ({})or({}) ({})and({}) [(x)for(x)in[{},{}]]"""
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.builds(str.format, st.sampled_from(FORMS.split()), inner, inner),
    max_leaves=4,
)
STATEMENTS = st.builds(
    str.format,
    st.sampled_from(
        [
            *("{} = {}", "{}['k'] = {}", "{}[0] = {}", "{} += {}", "{} |= {}", "{}.append({})"),
            *("{}.update({})", "del {}[{}]", "if {1}: {0} = 1", "for x in [{}]: x[0] = {}"),
        ]
    ),
    NAMES,
    EXPRESSIONS,
)


def as_lists(value):
    if isinstance(value, dict):
        return {key: as_lists(item) for key, item in value.items()}
    return list(map(as_lists, value)) if isinstance(value, list | tuple) else value


@settings(max_examples=600)
@given(st.lists(STATEMENTS, max_size=3))
def test_it_gives_what_python_gives_or_refuses(statements):
    source = "\n".join(
        ["from copy import deepcopy", "a = [1]; b = {'k': a}; c = {0: b}", *statements]
    )
    try:
        ours = read(source)
    except InputError:
        return
    variables = {"f": lambda x, y: x.clear() if isinstance(x, dict | list) else y}
    with contextlib.suppress(
        ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError
    ):
        exec(source, variables)
        assert ours == as_lists(variables["c"])


@given(st.binary(max_size=40) | st.text("c=[](){}.,:*'1 \n-", max_size=30))
def test_any_bytes_give_variables_or_a_message(source):
    with contextlib.suppress(InputError):
        assert variables_of(source)["__name__"] == "config"
