import json
import os
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_a_study_outside_the_checkout(python):
    for name in ("tuner", "presets", "search_spaces", "benchmarks"):
        shutil.copytree(ROOT / name, Path("source", name))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    python("-m", "build", "--wheel", "--no-isolation", "source")
    shutil.unpack_archive(next(Path("source/dist").iterdir()), "site", "zip")
    assert not list(Path("site").rglob("*.db"))
    Path("work").mkdir()
    installed = {"cwd": "work", "env": os.environ | {"PYTHONPATH": str(Path("site").resolve())}}

    study = ["--env", "Hopper-v4", "--trials", "1", "--steps", "100", "--test-seeds", "1"]
    python("-m", "tuner", "run", *study, "--study", "mine", **installed)
    code = "import json, presets; print(json.dumps(presets.provenance['ppo']))"
    files = {key: p["file"] for key, p in json.loads(python("-c", code, **installed)).items()}
    assert files["default"] == str(Path("site/presets/ppo/default.json").resolve())
    assert str(Path("work/presets/ppo").resolve()) in {str(Path(f).parent) for f in files.values()}
