#!/usr/bin/env bash
# pack.sh ARCHIVE PROGRAM... packs the programs, their libraries and the scripts.
set -euo pipefail
archive=$1
shift
tools=$(dirname "$0")/..
limit=60000000

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
pack=$stage/latten-gpu-check
mkdir -p "$pack/bin" "$pack/lib"
cp "$tools"/gpu-check/check.py "$tools"/latten-bench/*.py "$pack"
cp "$@" "$pack/bin"

# The C library must be the machine's own, which its driver uses too.
ldd "$@" | awk '$2 == "=>" { print $3 }' | sort -u |
  grep -Ev '/lib(c|dl|m|pthread|rt)\.so' |
  xargs cp --dereference --target-directory "$pack/lib"
strip "$pack"/bin/* "$pack"/lib/*

tar --create --xz --file "$archive" --directory "$stage" latten-gpu-check
size=$(stat --format=%s "$archive")
echo "$archive: $size bytes"
if ((size >= limit)); then
  echo "error: the pack must stay under $limit bytes" >&2
  exit 1
fi
echo "On the GPU's machine: tar xf ${archive##*/} && python3 latten-gpu-check/check.py"
