"""Lists, NumPy, DLPack, files and other libraries."""

import array
import pickle
import weakref

import latten as lt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from oracle import ALL, arrays, assert_same


@given(arrays([*ALL, "float16"]), st.sampled_from([None, True, False]), st.data())
def test_any_strides_go_in_and_out(base, copy, data):
    view = np.asarray(base[data.draw(hnp.basic_indices(base.shape))]).T
    x = lt.asarray(view, copy=copy)
    assert_same((x, lt.clone(x), lt.from_dlpack(view, copy=copy)), (view,) * 3)
    np.testing.assert_array_equal(np.from_dlpack(x, copy=copy), view, strict=True)
    if view.size:
        assert_same(lt.asarray(x.tolist(), dtype=x.dtype), view)


def test_python_values():
    assert_same(lt.asarray([[True], [False]]), np.array([[True], [False]]))
    assert_same(lt.asarray((True, 2)), np.array([1, 2]))
    assert_same(lt.asarray([1, 0.1]), np.array([1, 0.1], "float32"))
    assert_same(lt.asarray([[], []]), np.zeros((2, 0), "float32"))
    assert_same(lt.asarray(range(3)), np.arange(3))
    assert_same(lt.asarray(np.float64(0.1)), np.array(0.1))
    assert_same(lt.asarray(array.array("h", [1, 2])), np.array([1, 2], "int16"))
    assert_same(lt.asarray([lt.arange(2), [3, 4]]), np.array([[0, 1], [3, 4]]))
    assert lt.asarray(2**64 - 1, dtype=lt.uint64).item() == 2**64 - 1


def test_a_tensor_is_itself_unless_copied():
    x = lt.zeros(2)
    assert lt.asarray(x) is x
    lt.asarray(x, copy=True)[0] = 1
    assert x.tolist() == [0, 0]


def test_pickling_keeps_values_and_makes_a_leaf():
    x = lt.flip(lt.arange(3, dtype=lt.bfloat16).requires_grad_())
    y = pickle.loads(pickle.dumps(x))
    lt.sum(y).backward()
    assert (y.dtype, y.tolist(), y.grad.tolist()) == (x.dtype, [2, 1, 0], [1, 1, 1])


def test_import_copies_by_default():
    source = np.ones(3, "float32")
    doubled = lt.asarray(source) * 2, lt.from_dlpack(source) * 2
    source[:] = 9
    assert [x.tolist() for x in doubled] == [[2, 2, 2]] * 2


def test_borrowed_memory_is_shared_kept_and_never_written():
    source = np.arange(1001, dtype="float32")[1:]
    x = lt.asarray(source, copy=False)
    assert np.shares_memory(np.asarray(x), source)
    x += 1
    assert_same(x, np.arange(2, 1002, dtype="float32"))
    assert source[0] == 1

    total, alive = lt.sum(lt.asarray(source, copy=False)), weakref.ref(source)
    del source
    assert alive() is not None
    assert total.item() == 500500
    assert alive() is None


def test_exports_keep_their_values():
    x = lt.asarray([1.0, 2.0])
    view, shared = np.asarray(x), np.from_dlpack(x, copy=False)
    assert np.shares_memory(view, shared)
    assert not view.flags.writeable
    assert not shared.flags.writeable
    for own in np.from_dlpack(x), np.array(x):
        own[0] = 7
    x += 1
    assert (x.tolist(), view.tolist()) == ([2, 3], [1, 2])


def test_what_cannot_be_exchanged():
    sliding = np.lib.stride_tricks.sliding_window_view(np.arange(4), 2)
    assert_same(lt.asarray(sliding), sliding)
    for source in sliding, [1], 1.0:
        with pytest.raises(ValueError, match="copy"):
            lt.asarray(source, copy=False)
    for source in "a", None, 1j, 2**64, [1, None], np.ones(1, "c8"), np.ones(1, ">f4"):
        with pytest.raises(TypeError):
            lt.asarray(source)
    endless = []
    endless.append(endless)
    for source in [[1], [1, 2]], [2**63], np.ones((1,) * 9), endless:
        with pytest.raises(ValueError):
            lt.asarray(source)
    with pytest.raises(TypeError, match="bfloat16"):
        np.asarray(lt.ones(1, dtype=lt.bfloat16))


def test_files(tmp_path):
    x = np.arange(6, dtype="int16").reshape(2, 3)
    lt.save(tmp_path / "a", {"x": lt.asarray(x).T}, {"step": "1"})
    assert_same(lt.load(str(tmp_path / "a"))["x"], x.T)
    assert lt.load_metadata(tmp_path / "a") == {"step": "1"}
    lt.save_npy(tmp_path / "b.npy", lt.asarray(x))
    assert_same(lt.load_npy(tmp_path / "b.npy"), np.load(tmp_path / "b.npy"))
    with pytest.raises(FileNotFoundError):
        lt.load(tmp_path / "missing")
    with pytest.raises(ValueError):
        lt.load(tmp_path / "b.npy")


def test_scipy_computes_on_tensors():
    from scipy import integrate, special, stats

    data = np.random.default_rng(0).random((5, 33))
    for routine in special.logsumexp, stats.skew, stats.entropy, integrate.trapezoid:
        result = routine(lt.asarray(data), axis=1)
        assert isinstance(result, lt.Tensor)
        np.testing.assert_allclose(result, routine(data, axis=1), rtol=1e-12)


def test_torch():
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    source = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3).T
    x = lt.from_dlpack(source, copy=False) * 2
    assert x.dtype == lt.bfloat16
    torch.from_dlpack(x).zero_()
    assert torch.equal(torch.from_dlpack(x), source * 2)


def test_jax():
    jnp = pytest.importorskip("jax.numpy", reason="JAX is not installed")
    x = lt.from_dlpack(jnp.arange(4.0) + 1) * 2
    assert jnp.from_dlpack(x[::-1]).tolist() == [8, 6, 4, 2]
