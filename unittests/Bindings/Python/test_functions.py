"""The values and gradients of `nn`'s functions, against PyTorch's."""

import latten as lt
import numpy as np
import pytest
from recorded import assert_close, sample

# The kinks of the activations, and inputs at which a careless one overflows.
POINTS = np.array([-200, -25, -6, -3, -1, -0.25, 0, 0.5, 1, 3, 6, 21, 200.0])
ROWS, IMAGE = sample("rows", 5, 6), sample("image", 2, 6, 5, 4)
SCALE, SHIFT = sample("scale", 6), sample("shift", 6)
LABELS = np.array([1, 0, 5, 2, 2])
CHANCES = np.exp(ROWS[::-1]) / np.exp(ROWS[::-1]).sum(1, keepdims=True)
QKV = sample("q", 2, 2, 5, 4), sample("k", 2, 2, 7, 4), sample("v", 2, 2, 7, 3)
# The second query of each batch item sees no key.
SEES = (sample("sees", 2, 1, 5, 7) > -0.3) & (np.arange(5) != 1)[:, None]
ADDED = np.where(SEES, sample("added", 2, 1, 5, 7), -np.inf)
ATTEND = "scaled_dot_product_attention"


class Fixed:
    """An argument that has no gradient."""

    def __init__(self, array):
        self.array = array


def case(name, *arguments, **options):
    return name, arguments, options


PLAIN = "relu relu6 leaky_relu elu selu gelu sigmoid logsigmoid silu softplus mish"
CASES = {
    **{name: case(name, POINTS) for name in [*PLAIN.split(), "hardtanh", "hardswish"]},
    "gelu_tanh": case("gelu", POINTS, approximate="tanh"),
    "leaky_relu_slope": case("leaky_relu", POINTS, 0.3),
    "elu_alpha": case("elu", POINTS, 2.5),
    "softplus_options": case("softplus", POINTS, 2.0, 3.0),
    "hardtanh_range": case("hardtanh", POINTS, -3.0, 0.5),
    # PyTorch's slope for this one is a float32, so it is checked on its own.
    "hardsigmoid": case("hardsigmoid", Fixed(POINTS)),
    "glu": case("glu", IMAGE, 1),
    "group_norm": case("group_norm", IMAGE, 3, SCALE, SHIFT),
    "group_norm_plain": case("group_norm", ROWS, 1, eps=0.5),
    "batch_norm": case(
        "batch_norm", IMAGE, Fixed(SHIFT), Fixed(SCALE**2), SCALE, SHIFT
    ),
    "batch_norm_training": case("batch_norm", ROWS, None, None, SCALE, SHIFT, True),
    "normalize": case("normalize", ROWS),
    "normalize_p": case("normalize", ROWS, 1.5, 0),
    "normalize_inf": case("normalize", ROWS, np.inf),
    "normalize_zeros": case("normalize", ROWS * (LABELS != 0)[:, None], eps=0.5),
    "linear": case("linear", IMAGE, sample("w", 6, 4), SHIFT),
    "linear_vector": case("linear", SCALE, ROWS),
    "embedding": case("embedding", np.array([[4, 0, 4], [1, 1, 3]]), ROWS),
    "embedding_padding": case("embedding", np.array([4, 0, 4, 2]), ROWS, -1),
    "pool_global": case("adaptive_avg_pool2d", IMAGE, 1),
    "pool_uneven": case("adaptive_avg_pool2d", IMAGE, (3, 2)),
    "pool_larger": case("adaptive_avg_pool2d", IMAGE[0], (1, 7)),
    "attention_mask": case(ATTEND, *QKV, SEES, scale=0.3),
    "attention_added": case(ATTEND, *QKV, ADDED),
    "attention_keys": case(ATTEND, *QKV, SEES[:, :, :1]),
    "attention_causal": case(ATTEND, *QKV, is_causal=True, scale=-1.0),
    "mse_loss": case("mse_loss", ROWS, CHANCES),
    "bce": case(
        "binary_cross_entropy_with_logits", ROWS * 50, CHANCES, reduction="sum"
    ),
    "loss_ignores": case("cross_entropy", ROWS, np.array([1, -100, 5, -100, 0])),
    "loss_of_one": case("cross_entropy", SCALE, np.array(3)),
    "loss_of_pixels": case(
        "cross_entropy", IMAGE, np.arange(40).reshape(2, 5, 4) % 6, reduction="none"
    ),
    "loss_of_chances": case(
        "cross_entropy", ROWS, CHANCES, Fixed(SCALE**2), label_smoothing=0.2
    ),
    **{
        f"loss_{reduction}": case(
            "cross_entropy",
            ROWS,
            LABELS,
            Fixed(SCALE**2),
            ignore_index=2,
            reduction=reduction,
            label_smoothing=0.1,
        )
        for reduction in ("mean", "sum", "none")
    },
}


def evaluate(xp, function, arguments, options, dtype="float64"):
    """The result, and the gradients of a weighted sum of it."""
    leaves = []

    def convert(argument):
        array = argument.array if isinstance(argument, Fixed) else argument
        if not isinstance(array, np.ndarray):
            return argument
        if array.dtype.kind != "f":
            return xp.asarray(array.copy())
        tensor = xp.asarray(array.astype(dtype))
        if array is argument:
            leaves.append(tensor.requires_grad_())
        return tensor

    result = function(*map(convert, arguments), **options)
    if leaves:
        xp.sum(result * convert(Fixed(sample("g", *result.shape)))).backward()
    return [result.detach(), *(leaf.grad for leaf in leaves)]


@pytest.mark.parametrize("name", CASES)
def test_matches_pytorch(name, pytorch):
    function, *call = CASES[name]
    expected = pytorch(
        lambda torch: evaluate(torch, getattr(torch.nn.functional, function), *call)
    )
    for dtype, tolerance in ("float64", 1e-12), ("float32", 1e-5):
        results = evaluate(lt, getattr(lt.nn, function), *call, dtype)
        assert {x.dtype for x in results} == {getattr(lt, dtype)}
        lt.materialize(*results)
        assert_close(results, expected, tolerance)


def test_rms_norm_matches_pytorch(pytorch):
    # Small enough for the default epsilon to show.
    call = (ROWS * 1e-8, SCALE), {}
    expected = pytorch(
        lambda torch: evaluate(torch, lambda x, w: torch.rms_norm(x, [6], w), *call)
    )
    assert_close(evaluate(lt, lt.nn.rms_norm, *call), expected, 1e-12)


def test_the_slope_of_hardsigmoid():
    x = lt.asarray(POINTS).requires_grad_()
    (slope,) = lt.grad(lt.sum(lt.nn.hardsigmoid(x)), [x])
    np.testing.assert_array_equal(slope, (abs(POINTS) < 3) / 6)


def test_unknown_choices_are_named():
    x = lt.ones(2)
    with pytest.raises(ValueError, match="not 'fast'"):
        lt.nn.gelu(x, "fast")
    with pytest.raises(ValueError, match="not 'avg'"):
        lt.nn.mse_loss(x, x, reduction="avg")
