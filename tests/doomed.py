"""`tuner`, with instant training, killed at the Nth write or query inside a function.

python doomed.py FUNCTION N ARGUMENTS...
"""

import os
import signal
import sys
import traceback

import sqlalchemy

import tuner.study.dispatch
from tuner.cli import main

function, moments = sys.argv.pop(1), int(sys.argv.pop(1))


def moment(*args):
    global moments
    if any(frame.f_code.co_name == function for frame, _ in traceback.walk_stack(sys._getframe())):
        moments -= 1
        if moments == 0:
            os.kill(os.getpid(), signal.SIGKILL)


def audit(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.mkdir", "os.rename", "os.remove"):
        moment()


tuner.study.dispatch.TRAIN = "toys:instant_training"
sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", moment)
sys.addaudithook(audit)
main()
