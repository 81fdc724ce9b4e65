"""Jobs of several ranks. They talk through shared memory, or over loopback."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import latten as lt
import numpy as np
import pytest
from test_examples import find_program

RANKS = sys.executable, "-B", Path(__file__).with_name("ranks.py")
STARTS = sys.executable, "-B", Path(__file__).with_name("rank_starts.py")
# Far longer than any job takes, so that a deadlock fails.
TIMEOUT = 300
# For mpirun to end a job, on a busy machine.
PROMPTLY = 20

VALUES = ["types", "halves_round_once", "shards", "any_operand", "no_copies"]
ORDER = ["laziness", "ranks_read_as_they_like", "each_runs_once"]
ERRORS = ["disagreements", "a_bad_index_spoils_all_ranks"]
TRAINING = ["sharded", "optimizer_memory"]


def launch(count, transport="vader"):
    """The start of a command for `count` ranks. One needs no mpirun."""
    if count == 1:
        return []
    if not shutil.which("mpirun"):
        pytest.skip("Open MPI's mpirun is not installed")
    return f"""mpirun -n {count} --allow-run-as-root --oversubscribe --bind-to none
        --mca pml ob1 --mca btl self,{transport} --mca btl_tcp_if_include lo
        --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0""".split()


def run(*command, fails=False):
    command = list(map(str, command))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        try:
            errors = job.communicate(timeout=TIMEOUT)[1]
        finally:
            # Unlike a kill, this lets mpirun end its ranks.
            job.terminate()
    assert bool(job.returncode) == fails, errors
    return errors


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path, tmp_path_factory):
    monkeypatch.setenv("RANKS_FOLDER", str(tmp_path))
    monkeypatch.delenv("LATTEN_NUM_THREADS", raising=False)
    # Ranks and jobs compile mostly the same kernels.
    cache = tmp_path_factory.getbasetemp() / "kernels"
    monkeypatch.setenv("LATTEN_CACHE_DIR", str(cache))


def test_a_group_of_one():
    others = "bad_arguments", "gradients", "no_mpi_is_loaded"
    run(*RANKS, *VALUES, *ORDER, *TRAINING, *others)


def test_collectives():
    run(*launch(3), *RANKS, *VALUES, "gradients", "bad_arguments", *ERRORS)


def test_laziness_does_not_deadlock():
    waits = "any_wait_pays_what_is_owed", "owed_work_is_bounded", "threads_read"
    ends = "a_child_is_no_rank", "exit_pays_what_is_owed"
    run(*launch(3), *RANKS, *ORDER, "random_programs", *waits, *ends)


@pytest.mark.parametrize(
    "start", ["the_program_owns_mpi", "only_a_thread_joins", "fork_while_joining"]
)
def test_other_ways_to_start(start):
    run(*launch(2), *STARTS, start)


def test_training_over_tcp():
    others = "data_parallel", "state_loads", "missing_gradients", "buckets_leave_early"
    run(*launch(2, "tcp"), *RANKS, *TRAINING, *others, "cores_are_shared")


@pytest.mark.parametrize("count", [3, 4])
def test_training_on_more_ranks(count):
    run(*launch(count), *RANKS, *TRAINING, "data_parallel", "cores_are_shared")


@pytest.mark.skipif(not lt.cuda_device_count(), reason="there is no CUDA driver")
def test_gpu_tensors(monkeypatch):
    monkeypatch.setenv("LATTEN_DEVICE", "cuda:0")
    names = "shards", "any_operand", "no_copies", "devices_take_turns", "sharded"
    run(*launch(2), *RANKS, *names, "a_bad_index_spoils_all_ranks")


def test_messages_over_2_gb():
    free = re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    if int(free[1]) < 10 << 20:
        pytest.skip("it needs 10 GiB of free memory")
    run(*launch(2), *RANKS, "over_2_gb")


def test_a_failure_ends_the_job():
    assert "on purpose" in run(*launch(2), *RANKS, "one_rank_raises", fails=True)
    errors = run(*launch(2), *RANKS, "an_unread_disagreement", fails=True)
    assert "at exit: all_reduce" in errors


def test_the_example_resumes_on_other_ranks(tmp_path):
    text = tmp_path / "text"
    text.write_text(" ".join(f"{n} cubed is {n**3}." for n in range(200)))
    command = find_program("train_transformer"), "-n16", "-w8", text

    def train(count, folder, *options):
        run(*launch(count), *command, tmp_path / folder, *options)
        return lt.load(tmp_path / folder / "checkpoint.safetensors")["losses"]

    for count, stop in (2, 4), (3, 8), (4, 12), (1, 16):
        losses = train(count, "changing", f"-s{stop}")
    np.testing.assert_allclose(losses, train(1, "alone"), 0, 1e-5)


def test_a_killed_rank_ends_the_job(tmp_path):
    program = find_program("train_transformer")
    command = [*launch(2), program, "-n1000000", "-c2", "-w8", __file__, tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as job:
        try:
            shown = b""
            while b"step 6 " not in shown and (byte := job.stderr.read(1)):
                shown += byte
            children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text()
            os.kill(int(children.split()[-1]), signal.SIGKILL)
            job.communicate(timeout=PROMPTLY)
        finally:
            job.terminate()
    assert job.returncode == 128 + signal.SIGKILL
    state = lt.load(tmp_path / "checkpoint.safetensors")
    assert set(state["optimizer.steps"].tolist()) == {len(state["losses"])}
    assert len(state["losses"]) >= 4
