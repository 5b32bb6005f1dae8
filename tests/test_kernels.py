import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from studies import ROOT, small_job, streamed

import infosurf
from infosurf.information.kernels.expansion import take_log
from infosurf.information.kernels.keys import distinct
from infosurf.information.kernels.vectors import LANES


def test_vector_logarithm():
    x = np.concatenate([np.geomspace(1e-300, 1, 40_000), np.linspace(0.5, 1.5, 40_000)])
    table = np.zeros((2, len(x) // LANES, LANES))
    table[0] = x.reshape(-1, LANES)
    take_log(table, np.array([0]), np.ones(1), 1)
    assert table[1].ravel() == pytest.approx(np.log2(x), abs=3e-14, rel=3e-16)


def test_vector_logarithm_on_a_plain_processor():
    """Without AVX-512 it takes another series."""
    code = "import test_kernels; assert test_kernels.LANES == 4; test_kernels.test_vector_logarithm()"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "tests", env=plain, check=True)


@given(arrays(np.int64, st.tuples(st.integers(1, 60), st.integers(1, 3)), elements=st.integers(0, 3)))
def test_distinct_rows(keys):
    found, places = distinct(keys, ordered=True)
    assert (found == np.unique(keys, axis=0)).all()
    assert (found[places] == keys).all()


def test_distinct_outgrows_its_first_table():
    keys = np.random.default_rng(0).integers(300, size=(200_000, 2))
    found, places = distinct(keys)
    assert len(found) == len(np.unique(keys, axis=0))
    assert (found[places] == keys).all()


def test_each_kernel_has_one_signature(tmp_path):
    """Workers share numba's cache safely only while each cache has a single entry."""
    streamed(small_job(pairs=3, parameters={}, design={"A": 3, "pi": 0.6}))
    infosurf.grid(small_job(models=["reinforcement", "no_update"]), tmp_path / "exact")
    infosurf.grid(
        small_job(rounds=7, information={"method": "monte_carlo", "samples": 50}), tmp_path / "sampled"
    )
    modules = [
        module for name, module in sys.modules.items() if name.startswith("infosurf.information.kernels.")
    ]
    kernels = {
        k for m in modules for k in vars(m).values() if isinstance(k, numba.core.dispatcher.Dispatcher)
    }
    assert len(kernels) > 10
    assert {kernel.__name__: kernel.signatures for kernel in kernels if len(kernel.signatures) > 1} == {}
