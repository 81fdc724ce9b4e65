"""Ranks that do not begin with `init()`: `mpirun python rank_starts.py NAME`."""

import ctypes
import ctypes.util
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import latten as lt
import pytest
from latten import distributed as dist


def only_rank_0_reads():
    total = dist.all_reduce(lt.exp(lt.zeros(3)))
    if dist.rank() == 0:
        assert total.tolist() == [dist.world_size()] * 3


def the_program_owns_mpi():
    mpi = ctypes.CDLL(ctypes.util.find_library("mpi"), ctypes.RTLD_GLOBAL)
    assert mpi.MPI_Init(None, None) == 0
    only_rank_0_reads()
    assert mpi.MPI_Finalize() == 0
    with pytest.raises(ValueError, match="MPI has been finalized"):
        dist.all_reduce(lt.ones(1)).item()


def only_a_thread_joins():
    """The compiler starts after MPI, and so is destroyed before it at exit."""

    def work():
        dist.init()
        assert lt.sum(lt.arange(9)).item() == 36
        only_rank_0_reads()

    with ThreadPoolExecutor() as pool:
        pool.submit(work).result()


def fork_while_joining():
    """Rank 1 comes late, which keeps a thread of rank 0 within `init`."""
    forks = Path(os.environ["RANKS_FOLDER"], "forks")
    if os.environ["OMPI_COMM_WORLD_RANK"] != "0":
        while not forks.exists():
            time.sleep(0.01)
        return dist.init()
    threading.Thread(target=dist.init).start()
    while "liblatten_mpi" not in Path("/proc/self/maps").read_text():
        time.sleep(0.01)
    forks.touch()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(dist.world_size())
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


if __name__ == "__main__":
    globals()[sys.argv[1]]()
