"""Training the network, with PyTorch."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mrgpu.core.files import replacing
from mrgpu.core.progress import with_progress
from mrgpu.model.parts import Head
from mrgpu.screening.device import thread_budget
from mrgpu.training.patches import Sample
from mrgpu.training.workbench import Options, Workbench
from mrgpu_kernels.network.layers import Layer, Network, forward
from mrgpu_kernels.network.quantize import quantize

_CALIBRATION = 200  # samples
_SAVE_EVERY = 200  # steps
# The others weigh 0.4.
_HEAD_WEIGHTS = {
    "hemorrhage": 2.5,
    "whitening": 1.2,
    "patchy_whitening": 0.8,
    "vessels": 1.2,
    "orange_vessel": 0.9,
    "white_vessel": 0.9,
    "sheet": 1.2,
    "disc_area": 0.8,
    "fovea_area": 0.8,
}


class UNet(nn.Module):
    """`layers`, with batch normalization that `export` folds into the convolutions."""

    def __init__(self, layers: tuple[Layer, ...], inputs: int, normalized: bool = True) -> None:
        super().__init__()
        self.layers = layers
        self.blocks = nn.ModuleDict()

        def build(layer: Layer, channels: int, _addend: int | None) -> int:
            if not layer.pool:
                plain = layer is layers[-1] or not normalized
                geometry = (layer.size, layer.stride, layer.padding)
                convolution = nn.Conv2d(channels, layer.channels, *geometry, bias=plain)
                norm = [] if plain else [nn.BatchNorm2d(layer.channels)]
                self.blocks[layer.name] = nn.Sequential(convolution, *norm)
            return layer.channels

        forward(layers, inputs, build)
        # Everything that the heads look for is rare.
        nn.init.constant_(self.blocks[layers[-1].name].get_parameter("0.bias"), -4)

    def forward(self, images: Tensor) -> Tensor:
        return forward(self.layers, images, self._layer)

    def _layer(self, layer: Layer, tensor: Tensor, addend: Tensor | None) -> Tensor:
        if layer.pool:
            return functional.max_pool2d(tensor, layer.size, layer.stride, layer.padding)
        tensor = self.blocks[layer.name](tensor)
        if layer.upsample:
            tensor = functional.interpolate(tensor, scale_factor=2.0)
        if addend is not None:
            tensor = tensor + addend
        return torch.relu_(tensor) if layer.relu else tensor

    def export(self) -> Network:
        weights, biases = {}, {}
        for name, block in self.eval().blocks.items():
            convolution, *norm = list(block.children())
            if norm:
                convolution = nn.utils.fuse_conv_bn_eval(convolution, norm[0])  # type: ignore[type-var, arg-type]
            state = convolution.state_dict()
            weights[name] = state["weight"].cpu().contiguous().numpy().copy()
            biases[name] = state["bias"].cpu().numpy().copy()
        return Network(self.layers, weights, biases)


@dataclass(frozen=True)
class Schedule:
    """`steps` over batches of `batch` samples, at a learning rate that peaks at `rate`."""

    name: str
    steps: int
    rate: float
    batch: int = 10


@dataclass(frozen=True)
class TrainingRun:
    net: UNet
    heads: Mapping[str, Head]
    sample: Callable[[np.random.Generator], Sample]
    schedule: Schedule
    checkpoint: Path


def checkpoint_of(
    bench: Workbench, schedule: Schedule, net: UNet, inputs: object, name: str
) -> Path:
    """A path that is named after all that the run depends on, so another run never resumes it."""
    start = [weight.numpy(force=True) for weight in net.state_dict().values()]
    folder = bench.options.cache / bench.key_of(repr(schedule), start, inputs)
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{schedule.name}-{name}.pt"


def reopen(network: Network) -> UNet:
    """An exported network, ready to be trained further."""
    net = UNet(network.layers, network.weights[network.layers[0].name].shape[1], normalized=False)
    parts = {"weight": network.weights, "bias": network.biases}
    net.load_state_dict(
        {f"blocks.{n}.0.{kind}": torch.tensor(a) for kind in parts for n, a in parts[kind].items()}
    )
    return net


def in_eight_bits(net: UNet, sample: Callable[[np.random.Generator], Sample]) -> Network:
    """With its ranges from training samples, which are rich in lesions."""
    rng = np.random.default_rng(0)
    images = (np.ascontiguousarray(sample(rng)[0].transpose(2, 0, 1)) for _ in range(_CALIBRATION))
    return quantize(net.export(), images)


def train_together(runs: Sequence[TrainingRun], options: Options) -> None:
    """Train each run's network in place. On a CPU, one thread for each is the quickest."""
    on_gpu = options.device != "cpu" and torch.cuda.is_available()
    threads = thread_budget(options.threads)
    # All at once, even on fewer cores, or some would idle while the last run ends.
    at_once = 1 if on_gpu or threads == 1 else len(runs)
    stop = threading.Event()
    before = torch.get_num_threads()
    # A network that has every core stalls whenever anything else runs.
    torch.set_num_threads(max(1, threads // max(at_once, 2)))
    device = options.device.replace("auto", "cuda") if on_gpu else "cpu"
    learn = partial(_train, seed=options.seed, device=device, stop=stop)
    with ThreadPoolExecutor(at_once) as pool:
        try:
            list(pool.map(learn, runs))
        finally:
            stop.set()  # Or Ctrl-C would wait for the last step.
            torch.set_num_threads(before)


def _train(run: TrainingRun, seed: int, device: str, stop: threading.Event) -> None:
    """One cycle of the learning rate. Resumes from the checkpoint, to the same result."""
    net, checkpoint = run.net, run.checkpoint
    steps, peak_rate = run.schedule.steps, run.schedule.rate
    net.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(net.parameters(), peak_rate, weight_decay=0.05, fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        net.load_state_dict(saved["net"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["done"]
    half_precision = device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    for step in with_progress(range(done, steps), steps - done, "step", checkpoint.stem):
        if stop.is_set():
            return
        rate = peak_rate * min(1, (step + 1) / 100) * (1 + math.cos(math.pi * step / steps)) / 2
        optimizer.param_groups[0]["lr"] = rate
        rng = np.random.default_rng([seed, steps, step])
        batch = zip(*(run.sample(rng) for _ in range(run.schedule.batch)), strict=True)
        images, targets, weights = (torch.from_numpy(np.stack(part)).to(device) for part in batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=half_precision):
            logits = net(images.permute(0, 3, 1, 2))
        optimizer.zero_grad()
        _loss(
            logits.permute(0, 2, 3, 1).float(), targets / 255, weights / 255, run.heads
        ).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2.0)
        optimizer.step()
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == steps:
            state = {"net": net.state_dict(), "optimizer": optimizer.state_dict(), "done": step + 1}
            with replacing(checkpoint) as partial_file:
                torch.save(state, partial_file)


def _loss(logits: Tensor, targets: Tensor, weights: Tensor, heads: Mapping[str, Head]) -> Tensor:
    """Cross-entropy plus Dice for each head, over the pixels where that head's label is known."""

    def total(values: Tensor) -> Tensor:
        by_channel = values.reshape(-1, values.shape[-2] * values.shape[-1]).sum(0)
        by_channel = by_channel.reshape(-1, values.shape[-1]).sum(0)
        return torch.stack([by_channel[head.channels].sum() for head in heads.values()])

    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    found = logits.sigmoid() * weights
    dice = (2 * total(found * targets) + 100) / (total(found) + total(targets * weights) + 100)
    loss = 4 * total(entropy * weights) / (total(weights) + 1e4) + (1 - dice) / 2
    return loss @ loss.new_tensor([_HEAD_WEIGHTS.get(head, 0.4) for head in heads])
