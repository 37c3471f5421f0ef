"""A CodinGame engine that owes nothing to uttt-zero: `toy_engine.py BEHAVIOUR PID_FOLDER`."""

import os
import subprocess
import sys
import time
from pathlib import Path

behaviour, folder = sys.argv[1], Path(sys.argv[2])
(folder / str(os.getpid())).touch()
if behaviour in ("linger", "hang"):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    (folder / str(child.pid)).touch()

for turn, _ in enumerate(sys.stdin):
    legal = [input() for _ in range(int(input()))]
    if turn == 0 and behaviour == "strict" and len(legal) == 1:
        sys.exit("those are not the legal moves")
    if behaviour == "chatty":
        print("thinking " * 20_000, file=sys.stderr)
    if turn == 2 and behaviour == "crash":
        sys.exit("out of ideas")
    if turn == 2 and behaviour == "hang":
        time.sleep(600)
    if turn == 0 and behaviour == "late once" and len(list(folder.iterdir())) == 1:
        time.sleep(600)
    if turn == 0:
        first = legal[0]
    bad = {"illegal": first, "babble": "[bold]hello"}.get(behaviour) if turn == 2 else None
    print(bad or f"{legal[0]} a message", flush=True)

if behaviour == "linger":
    time.sleep(600)
