"""crowd-kit's Dawid-Skene and skweak's HMM beside `consensus`: F1, CPU time and memory.

The peers are installed into a temporary environment, unless you give the Python of one that has
`peers/requirements.txt`. Each time is that of a whole process, from the sources to the output.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from statistics import median

from data import CROWD, RULES
from processes import process_cost
from targets import check, finish

PEERS = Path(__file__).parent / "peers"
ROUNDS = 3
MAX_SHARE_OF_SKWEAK = 0.25


def install_peers(folder):
    venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    requirements = PEERS / "requirements.txt"
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
    return python


def measure(data, python, folder):
    """Each tool's output, and its costs in every round."""
    outputs = {
        name: folder / f"{data.name}-{name}.jsonl" for name in ("crowd-kit", "skweak", "spanvote")
    }
    commands = {
        name: [python, PEERS / "run.py", name, *data.sources, outputs[name]]
        for name in ("crowd-kit", "skweak")
    }
    merge = [sys.executable, "-m", "spanvote", "merge"]
    commands["spanvote"] = [*merge, *data.sources, "-o", outputs["spanvote"]]
    rounds = [{name: process_cost(each) for name, each in commands.items()} for _ in range(ROUNDS)]
    return outputs, rounds


def report(data, outputs, rounds):
    from trial import shown  # late, because a child's peak memory would include this process's

    import spanvote

    print(f"\n{data.name}: test F1, median CPU time of {ROUNDS} rounds, and peak memory")
    for name, output in outputs.items():
        f1 = spanvote.compare(output, data.test, methods=()).rows[0]
        seconds, megabytes = zip(*(costs[name] for costs in rounds), strict=True)
        print(f"  {name:10} {shown(f1)}  {median(seconds):5.1f} s  {max(megabytes):.0f} MB")
    share = median(costs["spanvote"][0] / costs["skweak"][0] for costs in rounds)
    print(f"  spanvote takes {share:.2f} of skweak's time")
    check(data is not CROWD or share <= MAX_SHARE_OF_SKWEAK, "the time against skweak")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = sys.argv[1] if len(sys.argv) > 1 else install_peers(folder / "peers")
        results = [(data, *measure(data, python, folder)) for data in (CROWD, RULES)]
        for result in results:
            report(*result)
    finish()


if __name__ == "__main__":
    main()
