"""Training the network, with PyTorch."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mrgpu.core.files import replacing
from mrgpu.core.progress import with_progress
from mrgpu.model.architecture import HEADS, LAYERS
from mrgpu.screening.device import thread_budget
from mrgpu.training.patches import PatchSampler
from mrgpu.training.workbench import Options
from mrgpu_kernels.network.layers import Layer, Network, forward

_BATCH = 10
_SAVE_EVERY = 200  # steps
# The others weigh 0.4.
_HEAD_WEIGHTS = {
    "hemorrhage": 2.0,
    "whitening": 1.2,
    "patchy_whitening": 0.8,
    "vessels": 1.5,
    "orange_vessel": 0.9,
    "white_vessel": 0.9,
}


class UNet(nn.Module):
    """`layers`, with batch normalization that `export` folds into the convolutions."""

    def __init__(self, layers: tuple[Layer, ...], normalized: bool = True) -> None:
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

        forward(layers, 3, build)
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


class Lesson(NamedTuple):
    net: UNet
    sampler: PatchSampler
    steps: int
    rate: float
    checkpoint: Path


def new_network(seed: int) -> UNet:
    torch.manual_seed(seed)
    return UNet(LAYERS)


def reopen(network: Network) -> UNet:
    """An exported network, ready to be trained further."""
    net = UNet(network.layers, normalized=False)
    parts = {"weight": network.weights, "bias": network.biases}
    net.load_state_dict(
        {f"blocks.{n}.0.{kind}": torch.tensor(a) for kind in parts for n, a in parts[kind].items()}
    )
    return net


def train_together(lessons: Sequence[Lesson], options: Options) -> None:
    """Train each lesson's network in place. On a CPU, one thread for each is the quickest."""
    on_gpu = options.device != "cpu" and torch.cuda.is_available()
    threads = thread_budget(options.threads)
    # All at once, even on fewer cores, or some would idle while the last lesson runs.
    at_once = 1 if on_gpu or threads == 1 else len(lessons)
    stop = threading.Event()
    before = torch.get_num_threads()
    # A network that has every core stalls whenever anything else runs.
    torch.set_num_threads(max(1, threads // max(at_once, 2)))
    device = options.device.replace("auto", "cuda") if on_gpu else "cpu"
    learn = partial(_train, seed=options.seed, device=device, stop=stop)
    with ThreadPoolExecutor(at_once) as pool:
        try:
            list(pool.map(learn, lessons))
        finally:
            stop.set()  # Or Ctrl-C would wait for the last step.
            torch.set_num_threads(before)


def _train(lesson: Lesson, seed: int, device: str, stop: threading.Event) -> None:
    """One cycle of the learning rate. Resumes from the checkpoint, to the same result."""
    net, sampler, steps, peak_rate, checkpoint = lesson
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
        batch = sampler.batch(_BATCH, np.random.default_rng([seed, steps, step]))
        images, targets, weights = (torch.from_numpy(array).to(device) for array in batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=half_precision):
            logits = net(images.permute(0, 3, 1, 2))
        optimizer.zero_grad()
        _loss(logits.permute(0, 2, 3, 1).float(), targets, weights).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2.0)
        optimizer.step()
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == steps:
            state = {"net": net.state_dict(), "optimizer": optimizer.state_dict(), "done": step + 1}
            with replacing(checkpoint) as partial_file:
                torch.save(state, partial_file)


def _loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy plus Dice for each head, over the pixels where that head's label is known."""
    head_of_channel = torch.arange(logits.shape[-1], device=logits.device).clamp(max=len(HEADS) - 1)

    def total(values: Tensor) -> Tensor:
        by_channel = values.reshape(-1, values.shape[-2] * values.shape[-1]).sum(0)
        by_channel = by_channel.reshape(-1, values.shape[-1]).sum(0)
        return by_channel.new_zeros(len(HEADS)).index_add(0, head_of_channel, by_channel)

    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    found = logits.sigmoid() * weights
    dice = (2 * total(found * targets) + 100) / (total(found) + total(targets * weights) + 100)
    loss = 4 * total(entropy * weights) / (total(weights) + 1e4) + (1 - dice) / 2
    return loss @ loss.new_tensor([_HEAD_WEIGHTS.get(head, 0.4) for head in HEADS])
