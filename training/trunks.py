"""Convolutional trunks. Each maps (N, 1, H, W) to (N, channels, H / 16, W / 16)."""

import torch
from torch import Tensor, nn

PRETRAINED = "timm/resnet18.a1_in1k"


def convolution(before: int, after: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after))


class Stage(nn.Module):
    """Halves the resolution, then refines with one residual block."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.down = nn.Sequential(convolution(before, after, 2), nn.ReLU(inplace=True))
        last = convolution(after, after)
        nn.init.zeros_(last.get_parameter("1.weight"))
        self.refine = nn.Sequential(convolution(after, after), nn.ReLU(inplace=True), last)

    def forward(self, features: Tensor) -> Tensor:
        features = self.down(features)
        return torch.relu(features + self.refine(features))


def compact() -> tuple[nn.Module, int]:
    """The trunk that is served, and its number of channels."""
    stem = [convolution(1, 16, 2, kernel=4), nn.ReLU(inplace=True)]
    return nn.Sequential(*stem, Stage(16, 48), Stage(48, 80), Stage(80, 128)), 128


def pretrained() -> tuple[nn.Module, int]:
    """The first three stages of an ImageNet ResNet-18, for a teacher."""
    import timm

    net = timm.create_model(PRETRAINED.removeprefix("timm/"), pretrained=True, in_chans=1)
    stem = [net.conv1, net.bn1, net.act1, net.maxpool]
    return nn.Sequential(*stem, net.layer1, net.layer2, net.layer3), 256
