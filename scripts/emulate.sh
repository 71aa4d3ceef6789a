#!/usr/bin/env bash
# Run the tests marked `portable` for Arm under qemu, and for Windows under Wine.
#
#   scripts/emulate.sh                       both
#   scripts/emulate.sh arm -k dot_product    one, with pytest's options
#
# It needs x86-64 Debian 12 with current package lists, pip and micromamba. Packages
# come from the sources that these already use. They are unpacked once into EMULATORS, and nothing
# is installed. ARM is the processor: neoverse-n1 (the default), neoverse-v1 or cortex-a72.
# shellcheck disable=SC2329 # The functions are called by names that are put together below.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
version=$(<"$project/.python-version")
EMULATORS=$(realpath -m "${EMULATORS:-$project/build/emulators}")

# Arguments: the folder, and then pip's options and further packages.
install_wheels() {
    python3 -m pip install --quiet --no-compile --no-warn-conflicts --only-binary=:all: \
        --python-version "$version" --upgrade --target "$@" "${project}[maps,sift]" pytest
}

# Arguments: the folder, and then Debian packages' files.
unpack() {
    for package in "${@:2}"; do dpkg -x "$package" "$1"; done
}

# Arguments: conda's name for the platform, and the folder.
fetch_python() {
    micromamba create --quiet --yes --no-pyc --platform "$1" --prefix "$PWD/$2" \
        --override-channels --channel conda-forge "python=$version"
}

fetch_arm() {
    mkdir -p apt/lists/partial apt/archives/partial
    touch apt/status
    local apt=(
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o APT::Sandbox::User="$(id -un)" -o Dir::State="$PWD/apt"
        -o Dir::State::status="$PWD/apt/status" -o Dir::Cache="$PWD/apt"
    )
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends libstdc++6 libgomp1 zlib1g
    unpack root apt/archives/*.deb
    apt-get -qq download qemu-user-static
    unpack qemu qemu-user-static*.deb
    fetch_python linux-aarch64 conda
    install_wheels site --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
        --platform manylinux2014_aarch64
}

run_arm() {
    # qemu shows LLVM the host's /proc/cpuinfo, so numba is told which processor this is.
    export NUMBA_CPU_NAME=${ARM:-neoverse-n1} NUMBA_CPU_FEATURES=-sve
    export QEMU_CPU=$NUMBA_CPU_NAME QEMU_LD_PREFIX=$here/root
    if [ "$QEMU_CPU" = neoverse-v1 ]; then
        # qemu 7 lacks this model. With its SVE, NumPy itself multiplies matrices wrongly.
        QEMU_CPU=max,sve=off,sme=off,pauth=off
    fi
    # Python takes this file for its own program, so the processes that tests start are emulated.
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nexec "%s" -0 "$0" "%s" "$@"\n' \
        "$here/qemu/usr/bin/qemu-aarch64-static" "$here/conda/bin/python$version" >"$here/python"
    chmod +x "$here/python"
    PYTHONHOME=$here/conda PYTHONPATH=$project/src:$here/site NUMBA_CACHE_DIR=$here/kernels \
        env -u OPENBLAS_CORETYPE "$here/python" "$@"
}

fetch_windows() {
    apt-get --simulate -o Dir::State::status=/dev/null install --no-install-recommends wine64 |
        awk '/^Inst/ {print $2}' >needed
    dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
        awk '/^installed/ {print $2}' | grep -v -e wine -e mingw >present
    grep -vxFf present needed | xargs apt-get -qq download
    unpack root ./*.deb
    ln -sf wineserver64 root/usr/lib/wine/wineserver
    cp root/usr/x86_64-w64-mingw32/lib/zlib1.dll root/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/
    fetch_python win-64 python
    rm -rf python/lib # It would hide Lib, as Windows ignores letter case.
    rm python/DLLs/_wmi.pyd # Its queries crash Wine 8, and Python does without it.
    # pip leaves out what packages ask for only on Windows.
    install_wheels python/Lib/site-packages --platform win_amd64 colorama
}

run_windows() {
    local lib=$here/root/usr/lib python=Z:$here/python
    export WINEPREFIX=$here/prefix WINEDEBUG=-all LD_LIBRARY_PATH=$lib/x86_64-linux-gnu
    export WINESERVER=$lib/wine/wineserver64 WINELOADER=$lib/wine/wine64
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=;ucrtbase=n,b'
    export WINEPATH="$python;$python/Library/bin" LC_ALL=C.UTF-8
    [ -d "$WINEPREFIX" ] || "$WINELOADER" wineboot --init
    # Under Wine, Python can write only to a pipe.
    PYTHONPATH=Z:$project/src NUMBA_CACHE_DIR=Z:$here/kernels \
        "$WINELOADER" "$here/python/python.exe" "$@" </dev/null 2>&1 | cat
}

systems=(arm windows)
if [[ ${1:-} =~ ^(arm|windows)$ ]]; then
    systems=("$1")
    shift
fi
unset PYTHONDONTWRITEBYTECODE
# The other files would take minutes to import, and need packages that are not fetched.
mapfile -t marked < <(cd "$project" && grep -l mark.portable tests/test_*.py)
status=0
for system in "${systems[@]}"; do
    here=$EMULATORS/$system
    mkdir -p "$here"
    cd "$here"
    if [ ! -e fetched ]; then
        "fetch_$system"
        touch fetched
    fi
    cd "$project"
    ("run_$system" -m pytest -m portable -p no:cacheprovider "${marked[@]}" "$@") || status=1
done
exit "$status"
