"""Devices. The build points the CUDA driver's name at the simulator."""

import latten as lt
import numpy as np
import pytest


def test_names():
    assert lt.Device("cuda") == lt.Device("cuda:0") != lt.Device("cpu")
    assert repr(lt.ones(1, device="cpu").device) == "Device('cpu')"
    with pytest.raises(ValueError):
        lt.Device("abacus")


@pytest.mark.skipif(not lt.cuda_device_count(), reason="there is no CUDA driver")
def test_tensors_follow_their_device():
    gpu = lt.Device("cuda")
    x = lt.asarray(np.arange(3), device=gpu)
    x[[0, 1]] = [5, 6]
    with lt.default_device(gpu):
        y = x + lt.arange(3)
    assert y.device == lt.zeros_like(x).device == gpu != lt.get_default_device()
    assert np.asarray(y).tolist() == np.from_dlpack(y).tolist() == [5, 7, 4]
    assert (y.to_device("cpu") + lt.ones(3)).tolist() == [6, 8, 5]
    with pytest.raises(BufferError):
        np.from_dlpack(y, copy=False)


@pytest.mark.skipif(not lt.cuda_device_count(), reason="there is no CUDA driver")
def test_modules_and_optimizers_follow_their_device():
    layer = lt.nn.Linear(2, 1, bias=False).to("cuda")
    layer.load_state_dict({"weight": lt.ones((1, 2))})
    optimizer = lt.optim.SGD(layer.parameters(), 0.5, momentum=0.9)
    lt.sum(layer(lt.ones(2, device="cuda"))).backward()
    optimizer.step()
    assert layer.weight.device == lt.Device("cuda")
    assert layer.weight.tolist() == [[0.5, 0.5]]
