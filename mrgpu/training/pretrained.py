"""A network whose encoder has already learned to see, from everyday photographs."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from mrgpu.training.network import UNet
from mrgpu_kernels.network.layers import Layer

CREDIT = "ResNet-18: Wightman, Touvron and Jegou, arXiv:2110.00476, 2021 (Apache 2.0)"

_REPOSITORY = "timm/resnet18.a1_in1k"
_BLOCKS = {"in4": "layer1.0", "in8": "layer2.0", "in16": "layer3.0"}
_PARTS = {
    "_first": ("conv1", "bn1"),
    "": ("conv2", "bn2"),
    "_short": ("downsample.0", "downsample.1"),
}


def pretrained_network(layers: tuple[Layer, ...], inputs: int, seed: int) -> UNet:
    """Downloads 47 MB from the Hugging Face Hub the first time."""
    resnet = load_file(hf_hub_download(_REPOSITORY, "model.safetensors"))
    # Input channels past red, green and blue start with no effect.
    resnet["conv1.weight"] = torch.nn.functional.pad(resnet["conv1.weight"], [0] * 5 + [inputs - 3])
    torch.manual_seed(seed)
    net = UNet(layers, inputs)
    sources = {"in2": ["conv1", "bn1"]} | {
        ours + suffix: [f"{theirs}.{module}" for module in modules]
        for ours, theirs in _BLOCKS.items()
        for suffix, modules in _PARTS.items()
        if ours + suffix in net.blocks
    }
    for name, modules in sources.items():
        for module, source in zip(net.blocks[name].children(), modules, strict=True):
            module.load_state_dict({key: resnet[f"{source}.{key}"] for key in module.state_dict()})
    return net
