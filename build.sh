#!/usr/bin/env bash
# Installs the libraries that Latten needs on Debian, builds it in build/, and runs
# a part. GCC 16 and CMake 4.4 must be on the PATH.
set -euo pipefail
cd "$(dirname "$0")"

packages=(
  ccache libbenchmark-dev libgtest-dev libmlir-22-dev
  libzstd-dev lld-22 llvm-22-dev llvm-22-tools mlir-22-tools
  ninja-build nlohmann-json3-dev python3 zlib1g-dev
  libopenmpi-dev openmpi-bin
)
options=()

install() {
  local missing=() name
  for name in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] ||
      missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  local root=()
  ((EUID == 0)) || root=(sudo)
  "${root[@]}" apt-get update
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

# Makes `build` include the Python package, with an environment for its tests.
with_python() {
  install python3-dev python3-venv
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check \
    --requirement unittests/Bindings/Python/requirements.txt
  options+=(-DLATTEN_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$PWD/build/venv/bin/python")
}

build() {
  install "${packages[@]}"
  cmake --preset default --log-level=WARNING "${options[@]}" >/dev/null
  cmake --build --preset default --parallel "$(nproc)" --target "$@"
}

lint() {
  install clang-format-22 clang-tidy-22 git python3-venv
  with_python
  build all
  python3 -m venv build/linters
  build/linters/bin/pip install --quiet --requirement .ci/requirements.txt
  sources() { git ls-files -z --cached --others --exclude-standard "$@"; }
  sources '*.cpp' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
  build/linters/bin/ruff check .
  build/linters/bin/ruff format --check .
  sources '*.py' ':!test' ':!unittests' | xargs -0 build/linters/bin/mypy
  build/linters/bin/python .ci/tidy.py build
}

case "${1:-}" in
example)
  build nbody
  build/bin/nbody
  ;;
test)
  with_python
  build all
  ctest --preset default --parallel "$(nproc)" "${@:2}"
  ;;
bench)
  build latten-bench
  build/bin/latten-bench "${@:2}"
  ;;
gpu-check)
  install binutils xz-utils
  build latten-gpu-check
  ;;
lint) lint ;;
*)
  echo "usage: $0 example | test [CTEST OPTIONS] | bench [OPTIONS] | gpu-check | lint" >&2
  exit 2
  ;;
esac
