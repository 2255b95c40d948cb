"""Short trials that show how fast this machine is."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from asc_kedro.bags.interpolation import Augmentation
from asc_kedro.bags.records import BagSize
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.methods.registry import named_class
from asc_kedro.mil.autograd import train_networks
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.method import AUTOGRAD_STEPS, Mil
from asc_kedro.mil.settings import Training
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.workers.load import Pace
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import TiledSlide

WIDTH = 128
PLAIN = Augmentation(np.zeros((1, 0)))
CPU_TILES, GPU_TILES = 8, 256


def fitting_pace(device: Device, workers: int) -> Pace:
    """Time training on a tiny bag and on a large one, and a product, with one worker's threads."""
    threads, scale = torch.get_num_threads(), 16 if device.is_gpu else 1
    torch.set_num_threads(max(1, threads // workers))
    try:
        tiles = 1024 * scale
        step = _step_seconds(8, 32 * scale, device)
        large = _step_seconds(tiles, 8 * scale, device)
        matrix = torch.ones(512 * scale, 512 * scale, device=device.name)
        product = _timed(lambda: (matrix @ matrix).sum().item()) / len(matrix) ** 3
    finally:
        torch.set_num_threads(threads)
    return Pace(step, max(0, large - step) / (tiles * WIDTH), product)


def network_pace(method: Mil, size: BagSize, device: Device, usual: Pace) -> Pace:
    """Time a network that is not one of the poolings, on a bag of the size that it learns from."""
    trained, network = method.settings.trained(size), named_class(method.kind)
    examples = _examples(round(trained.tiles), trained.width, device)
    arguments = network, examples, PLAIN, (0,), Training(epochs=2), device
    step = _timed(lambda: train_networks(*arguments)) / 4
    return Pace(step / AUTOGRAD_STEPS, 0, usual.product)


def embedding_pace(embedder: Embedder, slide: TiledSlide, device: Device) -> tuple[float, int]:
    """Give the seconds that reading and embedding a tile take, and the embedding's width."""
    indices = np.arange(min(slide.tiling.count, GPU_TILES if device.is_gpu else CPU_TILES))
    reader = TileReader(slide)
    pixels = reader.read(indices)[0]
    width = embedder.embed(pixels, [(None, 0)]).shape[2]
    reading = _timed(lambda: reader.read(indices))
    embedding = _timed(lambda: embedder.embed(pixels, [(None, 0)]).cpu())
    return (max(reading, embedding) if device.is_gpu else reading + embedding) / len(pixels), width


def _step_seconds(tiles: int, steps: int, device: Device) -> float:
    examples, training = _examples(tiles, WIDTH, device), Training(epochs=steps // 2, start="zero")
    return _timed(lambda: train(examples, PLAIN, (0,), training, device)) / steps


def _examples(tiles: int, width: int, device: Device) -> Examples:
    bag = torch.randn(1, tiles, width, device=device.name).half()
    examples = Examples.of([bag, bag], np.array([[0.0], [1.0]]))
    return replace(examples, coords=lambda _: np.stack(np.divmod(np.arange(tiles), 16), 1))


def _timed(work: Callable[[], object]) -> float:
    """Take the better of two runs, since the first also warms up."""
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)
