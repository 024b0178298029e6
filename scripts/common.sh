#!/usr/bin/env bash
# What the scripts share. Sourcing it moves to the project's root.
# shellcheck disable=SC2034  # The scripts that source it use the lists of packages.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

build_packages=(g++ cmake ninja-build libcaf-dev libcli11-dev libdlpack-dev libfmt-dev
  libhwloc-dev libnlopt-dev libpng-dev libsodium-dev libucx-dev libxxhash-dev nlohmann-json3-dev
  zlib1g-dev)
test_packages=(doctest-dev dpkg-dev file git iproute2 libopenblas-serial-dev libthrust-dev
  libunwind8 nftables pkg-config python3 util-linux)
mpi_packages=(libopenmpi-dev openmpi-bin libmpich-dev mpich gfortran python3-mpi4py)
lint_packages=(clang-format-19 clang-tidy-22 python3 python3-venv shellcheck)

# install_packages NAME...: installs the Debian packages that are missing, as root or through sudo.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so these are taken to be installed: $*" >&2
    return
  fi
  local name missing=() as_root=()
  for name in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Run this as root, or have these installed: ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# configure FOLDER [CMAKE ARGUMENTS...]: uses the preset "dev", and keeps the generator of a folder
# that has one.
configure() {
  local generator=(-G Ninja)
  [[ -f $1/CMakeCache.txt ]] && generator=()
  cmake --preset dev -B "$1" "${generator[@]}" --log-level=WARNING "${@:2}" >&2
}

# build FOLDER [TARGET...]
build() {
  local targets=("${@:2}")
  cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]:-all}" >&2
}

# run_tests FOLDER [CTEST ARGUMENTS...]: also lists what was skipped, since CTest shows a test's
# output only if it fails.
run_tests() {
  ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel "$(nproc)" "${@:2}" || return
  sed -n '/^SKIPPED: /p' "$1/Testing/Temporary/LastTest.log" | sort -u
}
