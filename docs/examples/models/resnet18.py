"""Prints the five likeliest ImageNet classes of an image, by ResNet-18."""

import argparse
import json
from pathlib import Path
from typing import Any

import latten as lt
import numpy as np
from hub import find_model
from latten import Tensor, nn


class Block(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        stride = width // inputs
        self.conv1 = nn.Conv2d(inputs, width, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, width, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(width))

    def forward(self, x: Tensor) -> Tensor:
        hidden = nn.relu(self.bn1(self.conv1(x)))
        return nn.relu(self.bn2(self.conv2(hidden)) + self.downsample(x))


class ResNet18(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256), Block(256, 256))
        self.layer4 = nn.Sequential(Block(256, 512), Block(512, 512))
        self.fc = nn.Linear(512, classes)

    def forward(self, images: Tensor) -> Tensor:
        x = nn.relu(self.bn1(self.conv1(images)))
        x = nn.max_pool2d(x, 3, stride=2, padding=1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(lt.mean(x, axis=(2, 3)))


def read_config(folder: Path) -> Any:
    return json.loads((folder / "config.json").read_text())


def load(folder: Path) -> ResNet18:
    model = ResNet18(read_config(folder)["num_classes"])
    model.load(folder)
    model.eval()
    return model


def read_image(path: Path, folder: Path) -> Tensor:
    """The middle of an image, scaled and normalized as the model was tested."""
    from PIL import Image

    config = read_config(folder)["pretrained_cfg"]
    side = config["input_size"][-1]
    image = Image.open(path).convert("RGB")
    shorter = int(side / config["crop_pct"])
    width, height = (size * shorter // min(image.size) for size in image.size)
    image = image.resize(
        (width, height), Image.Resampling[config["interpolation"].upper()]
    )
    left, top = round((width - side) / 2), round((height - side) / 2)
    pixels = lt.asarray(np.array(image.crop((left, top, left + side, top + side))))
    pixels = (pixels / 255 - lt.asarray(config["mean"])) / lt.asarray(config["std"])
    return lt.moveaxis(pixels, 2, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("--model", default="timm/resnet18.a1_in1k", help="or a folder")
    parser.add_argument("--labels", type=Path, help="a line for each class's name")
    options = parser.parse_args()
    folder = find_model(options.model)
    with lt.no_grad():
        logits = load(folder)(read_image(options.image, folder)[None])[0]
    chances, classes = lt.topk(nn.softmax(logits), 5)
    names = options.labels.read_text().splitlines() if options.labels else None
    for chance, index in zip(chances.tolist(), classes.tolist(), strict=True):
        print(f"{chance:6.1%}", names[index] if names else f"class {index}")


if __name__ == "__main__":
    main()
