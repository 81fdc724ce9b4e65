"""Kinds of programs, each with sizes and steps that lead to some of the schedules."""

import dataclasses

# How often each step is taken, unless a theme says otherwise.
STEPS = {
    "unary": 5,
    "binary": 10,
    "cast": 2,
    "select": 2,
    "activation": 2,
    "view": 5,
    "turn": 2,
    "window": 2,
    "assemble": 3,
    "index": 3,
    "reduce": 5,
    "scan": 1.5,
    "normalize": 2,
    "multiply": 3,
    "attend": 0.3,
    "convolve": 0.5,
    "pool": 0.3,
    "stencil": 0.5,
    "write": 4,
    "append": 0.5,
    "differentiate": 3,
    "read": 2,
}
MOSTLY_STENCILS = {step: weight / 4 for step, weight in STEPS.items()} | {"stencil": 20}
SMALL = [1, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 31, 33, 64, 70]
MEDIUM = [2, 3, 6, 13, 16, 24, 32, 47, 48, 64, 65, 100, 128, 129, 200, 257]
LONG = [*MEDIUM, 511, 513, 600, 1024, 1031, 2100]
SIDES = [3, 4, 6, 7, 9, 12, 14, 16, 19, 24, 28, 33]
CHANNELS = [1, 3, 4, 8, 16, 17, 24, 32, 40, 64]
FEW = [1, 2, 3]


@dataclasses.dataclass
class Theme:
    name: str
    weight: float
    # Lists of the sizes that each axis of the first input may have.
    shapes: list
    # The sizes of new axes.
    sizes: list
    most_elements: int
    steps: dict = dataclasses.field(default_factory=dict)
    least_elements: int = 0
    most_steps: int = 16
    most_rounds: int = 4
    # The shares of inputs that need a gradient, and of variables that are dropped.
    leaf_rates: tuple = (0, 0, 0.4, 0.8)
    drop_rates: tuple = (0.1, 0.7, 0.95)


THEMES = [
    Theme(
        "small",
        10,
        [[SMALL], [SMALL] * 2, [SMALL] * 2, [SMALL] * 3, [[0, *SMALL[:7]]] * 4],
        SMALL,
        20_000,
        most_steps=24,
    ),
    Theme("long", 1, [[SMALL[:9]] * 2, [FEW] * 6, [FEW] * 8], FEW, 3000, most_steps=70),
    # With equal sizes, any two values can meet, and loops and buffers can be shared.
    *[
        Theme(
            "squares",
            0.8,
            [[[size]] * rank for rank in ranks],
            [size],
            70_000,
            {
                "binary": 30,
                "reduce": 14,
                "turn": 12,
                "write": 8,
                "scan": 3,
                "window": 0,
            },
            most_steps=22,
            most_rounds=1,
        )
        for size, ranks in [
            (2, [3, 4]),
            (3, [2, 4]),
            (4, [3]),
            (6, [2, 3]),
            (33, [2, 3]),
            (160, [2]),
        ]
    ],
    Theme(
        "memory",
        3,
        [[SMALL[4:]], [SMALL[4:]] * 2, [MEDIUM, SMALL]],
        SMALL,
        30_000,
        {"write": 25, "assemble": 14, "window": 10, "scan": 4, "index": 6, "append": 4},
        most_steps=14,
        most_rounds=5,
    ),
    Theme(
        "large",
        3,
        [
            [LONG] * 2,
            [SMALL, MEDIUM, MEDIUM],
            [[40_000, 65_536, 100_003], [1, 2, 3, 5]],
        ],
        MEDIUM,
        400_000,
        least_elements=30_000,
        most_steps=10,
    ),
    Theme(
        "products",
        3,
        [[LONG] * 2, [MEDIUM] * 2, [FEW, MEDIUM, MEDIUM], [FEW, FEW, SMALL, LONG]],
        LONG,
        400_000,
        {"multiply": 25},
        most_steps=8,
    ),
    Theme(
        "attention",
        3,
        [[MEDIUM, SMALL], [FEW, MEDIUM, SMALL], [FEW, FEW, MEDIUM, SMALL]],
        [*SMALL, *MEDIUM],
        100_000,
        {"attend": 30, "append": 4},
        most_steps=7,
    ),
    Theme(
        "images",
        3,
        [[FEW, CHANNELS, SIDES, SIDES]],
        CHANNELS,
        120_000,
        {"convolve": 35, "pool": 10, "normalize": 5},
        most_steps=7,
    ),
    Theme(
        "winograd",
        1.5,
        [[FEW, [16, 17, 24, 32, 40, 64], *[[13, 18, 21, 24, 28, 31, 44]] * 2]],
        [16, 24, 32, 33, 48, 70],
        130_000,
        {"convolve": 120, "pool": 5},
        least_elements=30_000,
        most_steps=4,
    ),
    # From 64 KB, the backward pass computes activations again.
    Theme(
        "training",
        3,
        [[MEDIUM] * 2, [FEW, MEDIUM, MEDIUM]],
        [96, 128, 129, 200],
        60_000,
        {"activation": 12, "multiply": 10, "normalize": 6, "binary": 14},
        least_elements=17_000,
        most_steps=10,
        most_rounds=2,
        leaf_rates=(0.6, 1),
    ),
    Theme(
        "sizes",
        3,
        [[[1, 2, 4, *LONG], SMALL], [SMALL, [1, 2, 4, *LONG]], [FEW, MEDIUM, MEDIUM]],
        [*SMALL, *"nnnn"],
        150_000,
        {"reduce": 12, "scan": 3, "multiply": 6, "attend": 2, "window": 5, "append": 3},
        most_steps=5,
        most_rounds=8,
    ),
    # A chain needs results that are twice as large as the level 2 cache.
    Theme(
        "stencils",
        3,
        [
            [[301, 512, 700, 1501], [17, 32, 45, 64, 100]],
            [[150, 257, 400], [7, 10, 16], [9, 16, 21]],
            [[20_011, 1 << 15]],
        ],
        FEW,
        70_000,
        MOSTLY_STENCILS,
        least_elements=20_000,
        most_steps=5,
        leaf_rates=(0, 0, 0, 0.5),
        drop_rates=(0.8, 1),
    ),
    Theme(
        "large-stencils",
        0.2,
        [
            [[601, 1024, 1500, 3001], [200, 384, 700, 1001]],
            [[90, 131, 400], [40, 64, 75], [33, 64, 80]],
            [[600_011, 1 << 20]],
        ],
        FEW,
        1_300_000,
        MOSTLY_STENCILS,
        least_elements=560_000,
        most_steps=2,
        most_rounds=2,
        leaf_rates=(0,),
        drop_rates=(1,),
    ),
]
