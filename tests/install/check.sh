#!/usr/bin/env bash
# Installs the build folder $1, moves the prefix, and uses the library and the command from there.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/moved

expect() {
  [[ $1 == *"$2"* ]] || {
    echo "expected '$2' in '$1'" >&2
    exit 1
  }
}

cmake --install "$1" --prefix "$scratch/prefix"
mv "$scratch/prefix" "$prefix"

cmake -S "$(dirname "$0")/consumer" -B "$scratch/build" "-DCMAKE_PREFIX_PATH=$prefix"
cmake --build "$scratch/build"
expect "$("$scratch/build/consumer")" "7 10 15 22"
expect "$("$prefix/bin/tegula" run -e 'print(sum(ones([37, 3])))')" 111
expect "$(ldd "$prefix/bin/tegula")" "=> $prefix/"
