"""What `compile` adds in Python: nested arguments, numbers and methods."""

import copy
import gc
import math
import pickle
import weakref
from collections import OrderedDict, namedtuple
from dataclasses import dataclass, field
from decimal import Decimal

import latten as lt
import numpy as np
import pytest

Point = namedtuple("Point", "x y")


@dataclass(frozen=True)
class Box:
    item: object
    note: object = field(default=None, compare=False)


@dataclass(slots=True)
class Output:
    loss: object
    step: object


def test_nested_arguments_and_results():
    @lt.compile
    def combine(params, point, *, mode="add", extra=None):
        """Combines them."""
        y = params["w"][0] + point.x if mode == "add" else params["w"][1] * point.x
        return {"point": Point(y, point.y * y), "rest": [mode, extra, (3,)]}

    for call in range(4):
        params = {"w": [lt.asarray([1.0]), lt.asarray([2.0])]}
        point = Point(lt.asarray([float(call)]), call + 1)
        for mode, expected in ("add", call + 1), ("mul", 2 * call):
            result = combine(params, point, mode=mode)
            assert result["point"].x.tolist() == [expected]
            assert result["point"].y.tolist() == [(call + 1) * expected]
            assert result["rest"] == [mode, None, (3,)]
    assert combine.num_recordings == 2
    assert (combine.__name__, combine.__doc__) == ("combine", "Combines them.")


def test_a_method_records_for_each_instance():
    class Counter:
        def __init__(self):
            self.total = lt.zeros(())

        @lt.compile
        def add(self, amount):
            self.total += amount

    first, second = Counter(), Counter()
    for step in range(4):
        first.add(step)
        second.add(amount=10)
    assert (first.total.item(), second.total.item()) == (6, 40)
    assert Counter.add.num_recordings == 2


def test_numbers_follow_python_and_compile_nothing():
    def update(x, rate, step):
        scale = rate * (1 - 0.9**step) ** 0.5 / (abs(-step) // 2 + step % 3 + 1)
        y = lt.full((2,), step) + lt.asarray(rate)
        y[0] = scale
        return x * scale, y, step * lt.astype(x, lt.int8)

    compiled, x = lt.compile(update), lt.asarray([1.0, 2.0])
    for step, rate in enumerate([0.5, 0.25, 0.0, 1.0, 2.0, -1.0]):
        before = lt.stats()
        results = compiled(x, rate, step)
        lt.materialize(*results)
        if step > 1:
            assert lt.stats().programs_compiled == before.programs_compiled
            assert lt.stats().kernels_compiled == before.kernels_compiled
        for ours, plain in zip(results, update(x, rate, step), strict=True):
            assert (ours.dtype, ours.tolist()) == (plain.dtype, plain.tolist())
    assert compiled.num_recordings == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: x[n],
        lambda x, n: x[:n],
        lambda x, n: x * math.sqrt(n),
        lambda x, n: x * np.sqrt(n),
        lambda x, n: x * (np.float64(2) * n),
        lambda x, n: x + 1 if n else x - 1,
        lambda x, n: x * max(n, 2),
        lambda x, n: x * {0: 5, 1: 6}.get(n, 7),
        lambda x, n: x * len([0] * n + list(range(n)) + list(f"{n * 5}")),
        lambda x, n: x * (n + 0).bit_length() * round(n / 2),
        lambda x, n: x * (2 ** (n * 40) % 7),
        lambda x, n: lt.astype(x, lt.int32) * 2 ** (1 - n),
        lambda x, n: lt.sum(lt.ones((n, 2)), axis=n % 2),
        lambda x, n: x * pow(n, 2, 7) * pow(2, n, 7) * pow(3, 2, n + 2),
        lambda x, n: x * copy.copy(n) + copy.deepcopy({"n": n})["n"],
        lambda x, n: x * pickle.loads(pickle.dumps(n)),
        lambda x, n: lt.arange(n),
        lambda x, n: lt.asarray([n, 1]),
    ],
)
def test_no_use_of_a_number_is_frozen(function):
    compiled, x = lt.compile(function), lt.asarray([1.0, 2.0, 3.0, 4.0])
    for n in 1, 0, 3, 2, 1, 3:
        result, expected = compiled(x, n), function(x, n)
        assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "function",
    [
        lambda n: lt.asarray(n),
        lambda n: lt.asarray([n, 1]),
        lambda n: lt.asarray(n + n),
        lambda n: lt.asarray(1 / n if isinstance(n + 0, np.generic) else 0),
        lambda n: lt.asarray(n**2 * np.int8(3)),
        lambda n: lt.compile(lambda m: lt.asarray(-m))(n),
        lambda n: n * lt.ones(2, dtype=lt.int16) * n,
    ],
)
def test_a_numpy_scalar_keeps_its_type(function):
    compiled = lt.compile(function)
    for n in [np.float64(0.1), np.float64(0), np.float16(0.1), np.int8(100)] * 2:
        result, expected = compiled(n), function(n)
        assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())


def test_a_numpy_scalar_as_an_operand_records_once():
    scale, same = lt.compile(lambda x, n: n * x + n), lt.compile(lambda n: n)
    for n in np.arange(4.0):
        assert scale(lt.ones(()), n).item() == 2 * n
        assert repr(same(n)) == repr(n)
    assert scale.num_recordings == 1


def test_equal_arguments_that_act_otherwise_record_apart():
    function = lt.compile(repr)
    arguments = [1, 1.0, True, 0.0, -0.0, (1,), (1.0,), Decimal("1.0"), Decimal(1)]
    for _ in range(2):
        for x in arguments:
            for argument in Box(x), Box(None, note=x), frozenset([x]), {x: None}:
                assert function(argument) == repr(argument)
    assert function.num_recordings == 4 * len(arguments)


def test_dataclasses_and_ordered_dicts_are_built_anew():
    config = Box(lt.ones(1))

    @lt.compile
    def step(state, n):
        state = OrderedDict(state, out=Output(state["x"] * n, Box([n + 1])))
        state.move_to_end("x")
        return state, config

    for n in 1, 2, 1, 2:
        state, same = step(OrderedDict(x=lt.asarray(3.0)), n)
        assert type(state) is OrderedDict and list(state) == ["out", "x"]
        assert state["out"].loss.item() == 3 * n
        assert type(state["out"].step.item[0]) is int
        assert state["out"].step == Box([n + 1])
        assert same is config
    assert step.num_recordings == 2


def test_a_number_can_be_returned_or_raise():
    function = lt.compile(lambda n: 6 / n)
    assert [function(n) for n in (1, 2, 1)] == [6, 3, 6]
    assert type(function(2)) is float
    with pytest.raises(ZeroDivisionError):
        function(0)


def test_a_bool_is_a_switch():
    function = lt.compile(lambda x, flag: x + 1 if flag is True else x)
    values = [function(lt.zeros(()), flag).item() for flag in (True, False, True, 1)]
    assert values == [1, 0, 1, 0]


def test_training_matches_plain_mode():
    def train(wrap):
        lt.random.seed(1)
        w = lt.random.normal((3, 2)).requires_grad_()

        @wrap
        def step(labels, rate):
            loss = lt.nn.cross_entropy(lt.random.normal((4, 3)) @ w, labels)
            loss.backward()
            with lt.no_grad():
                w[...] -= rate * w.grad
            w.grad = None
            return loss.detach()

        labels = lt.asarray([0, 1, 1, 0])
        return [step(labels, 0.5 / (n + 1)).item() for n in range(6)], np.asarray(w)

    for ours, plain in zip(train(lt.compile), train(lambda fn: fn), strict=True):
        np.testing.assert_allclose(ours, plain, rtol=1e-5)


def test_one_tensor_passed_twice_is_one_object():
    function = lt.compile(lambda a, b: a is b)
    x, y = lt.zeros(1), lt.zeros(1)
    assert [function(x, x), function(x, y), function(y, y)] == [True, False, True]


def test_results_keep_their_identity():
    captured = lt.nn.Parameter(lt.ones(1))

    @lt.compile
    def function(a, rest):
        fresh = a + 1
        return a, rest["b"], captured, fresh, fresh

    earlier = None
    for x in lt.zeros(1), lt.zeros(1), lt.zeros(1):
        y = lt.zeros(2)
        results = function(x, {"b": y})
        assert results[0] is x and results[1] is y and results[2] is captured
        assert results[3] is results[4] is not earlier
        earlier = results[3]
    assert function.num_recordings == 1


def test_an_inner_function_gets_the_objects_of_the_outer():
    outer = lt.compile(lambda a: lt.compile(lambda b: b is a)(a))
    assert outer(lt.zeros(1))


def test_an_argument_is_no_key():
    w = lt.zeros(1)
    state = {w: 1}
    assert lt.compile(lambda: state.get(w))() == 1
    with pytest.raises(TypeError, match="cannot be a key"):
        lt.compile(state.get)(w)


def test_misuse_is_named():
    x = lt.asarray([1.0])
    with pytest.raises(ValueError, match="inside a compiled function"):
        lt.compile(lambda x: x if x > 0 else -x)(x)
    with pytest.raises(TypeError, match="ndarray"):
        lt.compile(lambda x: x)(np.ones(2))
    with pytest.raises(ValueError, match="cannot change a list or dict"):
        lt.compile(lambda state: state.update(x=state["x"] + 1))({"x": x})
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested too deeply"):
        lt.compile(len)(endless)
    with pytest.raises(TypeError):
        lt.compile(3)
    assert (x + 1).tolist() == [2]


def test_a_function_in_a_cycle_is_collected():
    class Model:
        def __init__(self):
            self.forward = lt.compile(lambda owner, x: x + len(vars(self)))

    model = Model()
    assert model.forward(model, lt.zeros(())).item() == 1
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None
