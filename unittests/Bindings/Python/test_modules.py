"""Modules and optimizers, against PyTorch's where they have a counterpart."""

import latten as lt
import numpy as np
import pytest
from latten import nn
from recorded import assert_close, sample, sample_weight

ROWS, IMAGE = sample("rows", 5, 4), sample("image", 2, 4, 5, 6)
SEQUENCE, OTHER = sample("sequence", 3, 5, 4), sample("other", 2, 5, 4)
PADDING = np.arange(5) > np.array([[4], [2], [0]])
STATE = sample("hidden", 4, 3, 2), sample("cell", 4, 3, 2)


def calling(*arguments, **options):
    """Calls a layer with these arrays as its library's tensors."""

    def call(xp, layer):
        tensors = {}

        def convert(x):
            if isinstance(x, tuple):
                return tuple(map(convert, x))
            is_array = isinstance(x, np.ndarray)
            return tensors.setdefault(id(x), xp.asarray(x)) if is_array else x

        return layer(
            *map(convert, arguments), **{k: convert(v) for k, v in options.items()}
        )

    return call


LAYERS = {
    "linear": (lambda nn: nn.Linear(4, 3), calling(ROWS)),
    "embedding": (lambda nn: nn.Embedding(5, 3, 1), calling(np.array([[1, 4, 4]]))),
    "conv": (lambda nn: nn.Conv2d(4, 6, (3, 2), 2, 1, groups=2), calling(IMAGE)),
    "layer_norm": (lambda nn: nn.LayerNorm(4, 0.1, bias=False), calling(ROWS)),
    "rms_norm": (lambda nn: nn.RMSNorm(4, 0.1), calling(ROWS)),
    "group_norm": (lambda nn: nn.GroupNorm(2, 4), calling(IMAGE[:1, :, :2])),
    "batch_norm": (
        lambda nn: nn.BatchNorm2d(4, momentum=0.3),
        calling(IMAGE[:, :, :2]),
    ),
    "batch_norm_eval": (lambda nn: nn.BatchNorm1d(4).eval(), calling(ROWS)),
    "batch_norm_untracked": (
        lambda nn: nn.BatchNorm1d(4, track_running_stats=False).eval(),
        calling(ROWS),
    ),
    "sequential": (
        lambda nn: nn.Sequential(
            nn.Linear(4, 3, False), nn.Dropout(), nn.Linear(3, 2)
        ).eval(),
        calling(ROWS),
    ),
    "self_attention": (
        lambda nn: nn.MultiheadAttention(4, 2, batch_first=True),
        calling(
            *[SEQUENCE] * 3, PADDING, False, ~np.tri(5, dtype=bool), is_causal=True
        ),
    ),
    "cross_attention": (
        lambda nn: nn.MultiheadAttention(4, 2, bias=False),
        calling(
            SEQUENCE,
            OTHER,
            -OTHER,
            sample("keys", 5, 2),
            False,
            sample("mask", 10, 3, 2),
        ),
    ),
    "lstm": (lambda nn: nn.LSTM(4, 3, bias=False), calling(SEQUENCE)),
    "deep_lstm": (
        lambda nn: nn.LSTM(4, 2, 2, batch_first=True, bidirectional=True),
        calling(SEQUENCE, STATE),
    ),
}


def build(xp, make):
    """In float64, with weights that depend on their names."""
    layer = make(xp.nn).to(xp.float64)
    layer.load_state_dict(
        {
            name: xp.asarray(sample_weight(name, x.shape))
            for name, x in layer.state_dict().items()
        }
    )
    return layer


def leaves(tree):
    if isinstance(tree, tuple):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [] if tree is None else [tree]


def run_layer(xp, make, call):
    layer = build(xp, make)
    results = leaves(call(xp, layer))
    sum(xp.sum(x * xp.asarray(sample("g", *x.shape))) for x in results).backward()
    state = [x for _, x in sorted(layer.state_dict().items())]
    return [*results, *state, *(parameter.grad for parameter in layer.parameters())]


@pytest.mark.parametrize("name", LAYERS)
def test_layer_matches_pytorch(name, pytorch):
    expected = pytorch(lambda torch: run_layer(torch, *LAYERS[name]))
    results = [x.detach() for x in run_layer(lt, *LAYERS[name])]
    lt.materialize(*results)
    assert_close(results, expected, 1e-12)


OPTIMIZERS = {
    "sgd": ("SGD", {}),
    "momentum": ("SGD", {"momentum": 0.9, "dampening": 0.5, "weight_decay": 0.1}),
    "nesterov": ("SGD", {"momentum": 0.9, "nesterov": True, "maximize": True}),
    "adamw": ("AdamW", {}),
    "amsgrad": (
        "AdamW",
        {
            "betas": (0.5, 0.6),
            "eps": 0.01,
            "weight_decay": 0.3,
            "amsgrad": True,
            "maximize": True,
        },
    ),
}


def optimize(xp, name, options, wrap=lambda function: function):
    """The second layer joins late, so the parameters' step counts differ."""
    layers = build(xp, lambda nn: nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 2)]))
    optimizer = getattr(xp.optim, name)(layers.parameters(), **options)

    @wrap
    def step(x, is_deep):
        optimizer.zero_grad()
        x = layers[1](layers[0](x)) if is_deep else layers[0](x)
        xp.mean(xp.square(x)).backward()
        norm = xp.nn.utils.clip_grad_norm_(layers.parameters(), 1.0)
        xp.nn.utils.clip_grad_value_(layers.parameters(), 0.3)
        optimizer.step()
        return norm

    norms = []
    for count in range(10):
        if xp is lt:
            optimizer.lr = 0.2 / (count + 1)
        else:
            optimizer.param_groups[0]["lr"] = 0.2 / (count + 1)
        norms.append(step(xp.asarray(ROWS), count >= 3))
    return [*norms, *layers.parameters()]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizer_matches_pytorch(name, pytorch):
    expected = pytorch(lambda torch: optimize(torch, *OPTIMIZERS[name]))
    for wrap in [], [lt.compile]:
        results = optimize(lt, *OPTIMIZERS[name], *wrap)
        assert_close([x.detach() for x in results], expected, 1e-12)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.dense = None
        self.dense = nn.Linear(2, 2, bias=False)
        self.gain = nn.Parameter(lt.ones(2))
        self.frozen = nn.Parameter(lt.ones(2), requires_grad=False)
        self.register_buffer("count", lt.zeros(()))
        self.plain = lt.ones(2)

    def forward(self, x, *, shift):
        return self.dense(x) * self.gain + shift


def test_attributes_register():
    network = Network()
    assert list(network.state_dict()) == ["count", "dense.weight", "frozen", "gain"]
    assert [x.requires_grad for x in network.parameters()] == [True, False, True]
    assert network.dense.bias is None
    network.dense.weight = nn.Parameter(lt.eye(2) * 3)
    network.count += 1
    assert network(lt.ones(2), shift=1).tolist() == [4, 4]
    assert network.state_dict()["count"].item() == 1
    network.dense = nn.Sequential(Network(), nn.relu)
    assert "dense.0.gain" in network.state_dict()
    assert network.eval() is network
    assert not network.dense[-2].training


def test_loading_reports_names(tmp_path):
    nn.Linear(2, 2).save(tmp_path / "linear")
    network = Network()
    with pytest.raises(ValueError, match="linear: unexpected 'bias'"):
        network.dense.load(tmp_path / "linear")
    assert network.dense.load(tmp_path / "linear", allow_unexpected=True) == (
        [],
        ["bias"],
    )
    assert network.dense.load_state_dict({}, strict=False) == (["weight"], [])


def test_misuse_is_explained():
    class Forgetful(nn.Module):
        def __init__(self):
            self.dense = nn.Linear(1, 1)

    network, x = Network(), lt.ones((1, 1, 2))
    with pytest.raises(TypeError, match=r"super\(\).__init__"):
        Forgetful()
    with pytest.raises(TypeError, match="'gain': it takes a tensor"):
        network.gain = 2
    with pytest.raises(AttributeError, match="'Network' object has no attribute 'no'"):
        _ = network.no
    with pytest.raises(TypeError, match="an optimizer for each"):
        lt.optim.SGD([{"params": network.parameters()}])
    with pytest.raises(ValueError, match="need_weights"):
        nn.MultiheadAttention(2, 1)(x, x, x, need_weights=True)
