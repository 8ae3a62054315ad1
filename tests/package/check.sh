#!/usr/bin/env bash
# Builds and runs the consumer project outside the checkout, getting wick in one way.
# usage: check.sh install|archive|fetch SOURCE_DIR BUILD_DIR [CMAKE_ARGUMENT...]
set -euo pipefail
way=$1 source=$2 build=$3
shift 3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source/tests/package" "$work/consumer"

# The tree must work in a new place, name neither the checkout nor the toolchain, and load only its own libraries and
# the system's. MPI is the host's.
move_prefix() {
  mv "$work/first" "$work/prefix"
  local places=(-e "$source" -e "$build" -e "${WICK_TOOLCHAIN:-$build}") libraries=("$work"/prefix/lib*/libwick*.so)
  if grep -rlF "${places[@]}" "$work"/prefix/{include,lib*/cmake} "${libraries[@]}" ||
    env -u LD_LIBRARY_PATH ldd "${libraries[@]}" | grep -v libmpi | grep -F "${places[@]}" -e 'not found'; then
    echo "The installed tree depends on where it was built." >&2
    exit 1
  fi
}

case $way in
  install)
    cmake --install "$build" --prefix "$work/first"
    move_prefix
    set -- "$@" "-DCMAKE_PREFIX_PATH=$work/prefix"
    ;;
  archive)
    cpack --config "$build/CPackConfig.cmake" -B "$work/archive"
    mkdir "$work/first"
    tar -xf "$work"/archive/*.tar.gz -C "$work/first" --strip-components=1
    move_prefix
    set -- "$@" "-DCMAKE_PREFIX_PATH=$work/prefix"
    ;;
  fetch)
    # A repository of the files as they are now, committed or not.
    mkdir "$work/wick"
    cp -r "$source"/{CMakeLists.txt,cuda,include,modules,tools} "$work/wick"
    git -C "$work/wick" init --quiet --initial-branch=main
    git -C "$work/wick" add .
    git -C "$work/wick" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
      commit --quiet --message=snapshot
    set -- "$@" "-DWICK_GIT_URL=file://$work/wick"
    ;;
esac

cmake -S "$work/consumer" -B "$work/build" -G Ninja "$@"
cmake --build "$work/build"
ctest --test-dir "$work/build" --output-on-failure --no-tests=error
