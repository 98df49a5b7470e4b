#!/usr/bin/env bash
# Installs the build folder $1, moves the prefix, and uses the library and the command from there.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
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

cmake -S "$here/consumer" -B "$scratch/build" "-DCMAKE_PREFIX_PATH=$prefix"
cmake --build "$scratch/build"
expect "$("$scratch/build/demo")" "largest variance 19.8098056730"
expect "$("$prefix/bin/tegula" run -e 'print(sum(ones([37, 3])))')" 111
expect "$(ldd "$prefix/bin/tegula")" "=> $prefix/"

manual=$(MANWIDTH=100 man --warnings -M "$prefix/share/man" tegula 2>"$scratch/warnings")
expect "$manual" "--checkpoint-every SECONDS"
expect "[$(<"$scratch/warnings")]" "[]"

export PATH=$prefix/bin:$PATH
cd "$scratch"
touch some-job.tg

completed() { /usr/bin/python3 "$here/type_tab.py" "$@"; }
for shell in bash zsh fish; do
  expect "$(completed $shell "$prefix" 'tegula tra')" "[train]"
  expect "$(completed $shell "$prefix" 'tegula run --device op')" "[run --device opencl]"
  expect "$(completed $shell "$prefix" 'tegula submit -- run some-j')" "[submit -- run some-job.tg]"
done
