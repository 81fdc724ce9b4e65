#!/usr/bin/env bash
# Installs the Python package both ways, into fresh environments outside the
# checkout, and tests it there. Each way compiles the present commit.
#   python.sh [PIP OPTION...]
set -euo pipefail
export LATTEN_CACHE_DIR=off
checkout=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
git clone --quiet "$checkout" source
cp -r source/unittests/Bindings/Python tests

python3 -m venv alone
alone/bin/pip wheel --quiet "$@" ./source
alone/bin/pip install --quiet latten-*.whl
du -h latten-*.whl
rm -rf source
alone/bin/python -c 'import latten as lt; assert lt.sum(lt.arange(9)).item() == 36'

# PEERS may name a folder that has PyTorch and JAX, to save their download.
python3 -m venv beside
beside/bin/pip install --quiet "$@" "git+file://$checkout"
beside/bin/pip install --quiet --requirement tests/requirements.txt
[[ -n ${PEERS:-} ]] || beside/bin/pip install --quiet torch jax
export PYTHONPATH=${PEERS:-}
beside/bin/python -c 'import torch, jax, latten; assert latten.ones(1).item() == 1'
beside/bin/python -m pytest -q -rs tests/test_exchange.py
