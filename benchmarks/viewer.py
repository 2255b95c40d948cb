"""The viewer on a generated 100,000 px slide with 100,000 scored tiles, in a list of 10,000 slides.

python -m benchmarks.viewer
"""

import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import simplejpeg
import tifffile
from playwright.sync_api import Page, sync_playwright

from asc_kedro.cohort.synthetic import paint
from asc_kedro.report.layers import Layers
from asc_kedro.report.listing import INDEX, Listed, Listing, layers_file
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import Mpp
from asc_kedro.slides.slide import open_slide

SIDE, SPAN, TILES, SLIDES = 100_000, 256, 100_000, 10_000
FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def write_results(folder: Path, steps: tuple[int, ...]) -> None:
    rng, nothing = np.random.default_rng(0), np.zeros((SPAN, SPAN), bool)
    tissue = simplejpeg.encode_jpeg(paint(~nothing, nothing, nothing, rng), colorsubsampling="420")
    with tifffile.TiffWriter(path := folder / "slide.tif", bigtiff=True) as tiff:
        for side in (SIDE // step for step in steps):
            tiff.write(
                (tissue for _ in range(math.ceil(side / SPAN) ** 2)),
                shape=(side, side, 3),
                dtype="uint8",
                tile=(SPAN, SPAN),
                compression="jpeg",
                subfiletype=int(side < SIDE),
                metadata=None,
            )
    grid = open_slide(path).grid(SPAN, SPAN, Mpp(0.5))
    (folder / "view").mkdir()
    Layers(
        frame=np.array([0, 0, SIDE, SIDE]),
        span=np.array(SPAN),
        coords=SPAN * np.stack(np.divmod(np.arange(TILES), grid.columns), 1),
        scores=rng.random((TILES, 1), np.float32),
        outline=np.empty((0, 2)),
        ring_ends=np.empty(0, int),
        jpeg=np.frombuffer(tissue, np.uint8),
    ).write(folder / layers_file("large"))
    shared = {"source": Source(slide_id="s", path=path), "grid": grid, "layers": "large"}
    slides = tuple(
        Listed(slide_id=f"s{number}", role="test", scores={"a": score}, margin=score, **shared)
        for number, score in enumerate(rng.random(SLIDES).tolist())
    )
    Listing(title="", outputs=("a",), rule="", synthetic=True, slides=slides).write(folder / INDEX)


def seconds(page: Page, action: Callable[[], object]) -> str:
    began = time.perf_counter()
    action()
    page.evaluate(FRAMES)
    page.wait_for_function("() => document.querySelector('#stage').ariaBusy == 'false'")
    return f"{time.perf_counter() - began:.2f} s"


def browse(page: Page, folder: Path) -> None:
    command = [Path(sys.executable).with_name("asc-kedro"), "view", folder, "--no-browser"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        address = server.stdout.readline()
        print(f"  starting {time.perf_counter() - began:.2f} s")
        print("  first view", seconds(page, lambda: page.goto(address)))
        print("  sorting", seconds(page, lambda: page.select_option("#order", "Least sure")))
        print("  next slide", seconds(page, lambda: page.keyboard.press("j")))
        for name in ("2×", "1:1"):  # noqa: RUF001
            print(f"  to {name}", seconds(page, page.get_by_role("button", name=name).click))
        for _ in range(12):
            seconds(page, lambda: page.keyboard.press("t"))
        print(f"  server {psutil.Process(server.pid).memory_info().rss / 2**30:.2f} GiB")
        server.terminate()


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, steps in {"A pyramid": (1, 4, 16, 64), "One level": (1,)}.items():
            with TemporaryDirectory() as folder:
                print(name)
                write_results(Path(folder), steps)
                os.sync()
                browse(browser.new_page(viewport={"width": 1920, "height": 1080}), Path(folder))


if __name__ == "__main__":
    main()
