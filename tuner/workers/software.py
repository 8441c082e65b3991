"""What must be the same on all machines of a cluster."""

import hashlib
import sys
from importlib.metadata import version
from pathlib import Path


def software() -> dict[str, str]:
    # Two checkouts may share a version number and little else.
    sources = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    digest = hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode())
    return {
        "tuner": f"{version('tuner')}+{digest.hexdigest()[:8]}",
        "Python": "{}.{}".format(*sys.version_info),
        **{name: version(name) for name in ("gymnasium", "mujoco")},
    }
