"""Time whole studies, then print each step's timing beside its baseline's, as a Markdown table.

python -m benchmarks [WORD ...]    only the rows whose name holds one of the words
"""

import subprocess
import sys

import torch

from benchmarks import inc, mil, search, slides, studies
from benchmarks.timing import alone

ROWS = [*mil.ROWS, *search.ROWS, *slides.ROWS, *inc.ROWS]


def readable(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def main(words: list[str]) -> None:
    if not words:
        for kind in ("features", "slides"):
            subprocess.run([sys.executable, "-m", studies.__name__, kind], check=True)
    print("| Work | Ours | Baseline | Speed-up | Target | Peak GiB, ours | Baseline's |")
    print("| --- " * 7 + "|")
    for row in ROWS:
        if words and not any(word.lower() in row.name.lower() for word in words):
            continue
        (ours, memory), (plain, plain_memory) = alone(row.ours), alone(row.baseline)
        target = row.targets[torch.cuda.is_available()]
        cells = [
            row.name,
            readable(ours),
            readable(plain),
            f"{plain / ours:.1f}x",
            f"{target:g}x" if target else "",
        ]
        print(f"| {' | '.join(cells)} | {memory:.1f} | {plain_memory:.1f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
