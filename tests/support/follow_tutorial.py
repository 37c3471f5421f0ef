"""Follow `docs/tutorial.md` at a small size, in the working folder, with the commands on PATH."""

import re
import shlex
import subprocess
import urllib.request
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
SMALLER = {
    "budget.minutes=2 run.dir=runs/first": "budget.steps=2 run.dir=runs/first",
    "budget.minutes=2 run.dir=runs/n": "budget.steps=2 runtime=inline run.dir=runs/n",
    "games=40": "games=2",
    "cpu_minutes: [1]": "budget: {samples: [4096]}",
    "seeds: [0, 1, 2]\ngames: 100": "seeds: [0]\ngames: 4",
    "uttt-zero train ": "uttt-zero train gate.enabled=false ",  # a final can take a minute
    "base: ": "base: gate.enabled=false ",
}
SERVERS = {"tensorboard": "--host 127.0.0.1 --port 0", "uttt-zero serve": "port=0"}


def visit(command):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(shlex.split(command), **output) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stdout)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(next(filter(None, addresses))[0], timeout=60) as page:
                assert page.status == 200
        finally:
            server.terminate()


def main():
    text = TUTORIAL.read_text()
    for old, new in SMALLER.items():
        assert old in text, f"the tutorial no longer has {old!r}"
        text = text.replace(old, new)
    for name, language, block in re.findall(r"(?s)(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", text):
        if name:
            Path(name).write_text(block)
        for command in block.splitlines() if language == "sh" else []:
            print("$", command, flush=True)
            if keys := next((SERVERS[one] for one in SERVERS if command.startswith(one)), ""):
                visit(f"{command} {keys}")
            else:
                subprocess.run(shlex.split(command), check=True)
    for name in ("normalized.md", "normalized.png", "first.onnx", "site/net.bin"):
        assert Path(name).stat().st_size


if __name__ == "__main__":
    main()
