#!/usr/bin/env bash
# Follows one route of docs/install.md, in a folder outside the checkout.
#   check.sh archive BUILD   the CPack archive, with every compiler found
#   check.sh dialect BUILD   cmake --install, with the Dialect component
#   check.sh fetch [CMAKE OPTION...]   FetchContent of the present commit
set -euo pipefail
export LATTEN_CACHE_DIR=off
here=$(realpath "$(dirname "$0")")
checkout=$(realpath "$here/../..")
route=${1:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() {
  echo "error: $*" >&2
  exit 1
}

# build SOURCE NAME [CMAKE OPTION...] builds a copy of SOURCE in $work/NAME.
build() {
  cp -r "$1" "$work/$2-source"
  cmake -S "$work/$2-source" -B "$work/$2" -G Ninja --log-level=WARNING \
    -DCMAKE_PREFIX_PATH="$work/prefix" "${@:3}"
  cmake --build "$work/$2" ${target:+--target "$target"}
}

check_program() {
  target=program build "$here/program" "$@"
  [[ $("$work/$1/program") == "36 36 caught" ]] || die "$1 gives a wrong result"
}

# An exported library runs from a folder of two files, once the prefix is gone.
check_export() {
  mkdir "$work/shipped"
  cd "$work/shipped"
  cp ../prefix/lib*/liblatten_runtime.so .
  bytes=$(cat ./* | wc -c)
  echo "the runtime: $bytes bytes"
  ((bytes < 1000000)) || die "the runtime is too large"
  echo 'func.func @f() -> tensor<2xi64> {
          %0 = lazy.iota 2 : tensor<2xi64>
          return %0 : tensor<2xi64> }' |
    ../prefix/bin/latten-run - --emit=shared -o libcount.so
  rm -r ../prefix
  echo '#include "count.h"
        int main(void) { int64_t n[2] = {0}; return count_run(n) || n[1] != 1; }' |
    "${CC:-cc}" -x c - -L. -lcount -Wl,-rpath,.
  ./a.out || die "the exported library gives a wrong result"
}

case "$route" in
archive)
  cpack --config "$2/CPackConfig.cmake" -B "$work"
  mkdir "$work/prefix"
  tar xf "$work"/latten-*.tar.gz --strip-components=1 -C "$work/prefix"
  rm -r "$work/_CPack_Packages"
  cd "$work/prefix"
  library=$(echo lib*/liblatten.so)

  bytes=$(stat --format=%s "$library")
  echo "liblatten.so: $bytes bytes"
  ((bytes < 80000000)) || die "the library is too large"
  if nm --dynamic "$library" | grep -E '4llvm|4mlir| (LLVM|llvm|mlir)'; then
    die "the library shares symbols of LLVM or MLIR"
  fi
  if ldd "$library" bin/* | grep -E 'LLVM|MLIR|not found'; then
    die "the package needs libraries from outside"
  fi
  if grep -rE '#include [<"](llvm|mlir)' include; then
    die "the headers need LLVM"
  fi
  if grep -rF -e "$checkout" -e /llvm lib*/cmake/Latten/LattenTargets*; then
    die "the CMake package names the machine that built it"
  fi

  compilers=$(type -P g++ clang++-22) || [[ $compilers ]] || die "no compiler"
  for compiler in $compilers; do
    check_program "${compiler##*/}" -DCMAKE_CXX_COMPILER="$compiler"
  done
  check_export
  ;;
dialect)
  cmake --install "$2" --prefix "$work/first" >/dev/null
  cmake --install "$2" --prefix "$work/first" --component Dialect >/dev/null
  mv "$work/first" "$work/prefix"

  build "$checkout/docs/examples/plugin" plugin
  "$work/prefix/bin/latten-opt" "$checkout/test/Tools/latten-opt-plugin.mlir" \
    --load-pass-plugin="$work/plugin/libExamplePlugin.so" \
    --pass-pipeline='builtin.module(absorb-negation)' | grep -F lazy.add

  build "$here/tool" tool
  "$work/tool/tool" >"$work/output"
  grep -F lazy.kernel "$work/output"
  grep -x 'total 20' "$work/output"
  ;;
fetch)
  check_program fetched -DLATTEN_URL="file://$checkout" \
    -DLATTEN_COMMIT="$(git -C "$checkout" rev-parse HEAD)" "${@:2}"
  ;;
*) die "the route must be archive, dialect or fetch" ;;
esac
echo "passed: $route"
