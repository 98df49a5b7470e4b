# shellcheck shell=bash
# The set-up that the scripts and CI share. It reports on standard error, so that a script's
# standard output holds results alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Open MPI refuses to start as root without these.
if ((EUID == 0)); then
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
fi

# hwloc would otherwise start every OpenCL driver in each mpirun, only to list its devices.
export HWLOC_COMPONENTS=${HWLOC_COMPONENTS:--opencl}

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# Prints the Debian 12 packages of each named group.
packages_of() {
  local group
  for group; do
    case $group in
      build)
        echo ccache cmake g++ ninja-build pkgconf openmpi-bin libopenmpi-dev libblis-serial-dev \
          libboost-dev libboost-context-dev libboost-serialization-dev libcli11-dev libfmt-dev \
          libhwloc-dev libhwy-dev librandom123-dev libtomlplusplus-dev libxxhash-dev \
          libfast-float-dev libisal-dev liblapack-dev liblapacke-dev \
          libonnx-dev libprotobuf-dev protobuf-compiler \
          libclblast-dev ocl-icd-opencl-dev nlohmann-json3-dev robin-map-dev zlib1g-dev
        ;;
      demo) echo dataset-fashion-mnist ;;
      test) echo libgmock-dev libgtest-dev libonnx-testdata librapidcheck-dev pocl-opencl-icd python3-numpy python3-scipy ;;
      cluster) echo chromium iproute2 procps slurm-client slurmctld slurmd ;;
      shells) echo fish man-db zsh ;;
      install) echo debootstrap dpkg-dev file git ;;
      python) echo python3-dev python3-venv ;;
      bench) echo libopenblas-serial-dev libscalapack-openmpi-dev libstarpu-dev time ;;
      lint) echo clang-format clang-tidy git shellcheck ;;
      fuzz) echo clang libclang-rt-dev ;;
      *) fail "no package group is named $group" ;;
    esac
  done
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs what is missing from the named groups.
install_packages() {
  local wanted package missing=()
  wanted=$(packages_of "$@")
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. Tegula needs the likes of: $wanted" >&2
    return
  fi
  for package in $wanted; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing Debian packages: ${missing[*]}" >&2
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    fail "sudo is missing. As root, run: apt-get update && apt-get install ${missing[*]}"
  fi
  local install=(env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends)
  # The package lists may be absent, which a dry run shows, or stale, which a download shows.
  if ! apt-get install --dry-run "${missing[@]}" &>/dev/null ||
    ! as_root "${install[@]}" "${missing[@]}" >&2; then
    as_root apt-get update -qq >&2
    as_root "${install[@]}" "${missing[@]}" >&2
  fi
}

# Makes .venv, and installs scripts/requirements/$1.txt there unless its pins are unchanged.
install_python() {
  local venv=$root/.venv requirements=$root/scripts/requirements pins
  pins=$(cat "$requirements"/*.txt)
  install_packages python
  [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
  [[ -f $venv/$1.pins && $(<"$venv/$1.pins") == "$pins" ]] && return
  echo "Installing scripts/requirements/$1.txt into .venv" >&2
  "$venv/bin/python" -m pip install -q --disable-pip-version-check -r "$requirements/$1.txt" >&2
  echo "$pins" >"$venv/$1.pins"
}

# Configures the folder $1 with the CMake options that follow. Tests stay off until asked for.
configure() {
  local folder=$root/$1 first=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || first=(-G Ninja -DTEGULA_TESTS=OFF)
  cmake -S "$root" -B "$folder" --log-level=WARNING "${first[@]}" \
    ${TEGULA_WERROR:+"-DTEGULA_WERROR=$TEGULA_WERROR"} "$@" >&2
}

# Builds the targets that follow in the folder $1.
build() {
  local folder=$root/$1
  shift
  cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2
}
