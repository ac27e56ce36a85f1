# Everything that builds, tests and lints warptape. `./dev` installs it into .env/.
name: warptape
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The old sysroot makes binaries that run on any target with glibc 2.28.
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  - mold
  - cuda-version=13.1
  - cuda-nvcc
  - cuda-cupti-dev
  - cuda-gdb
  - capnproto=1.1
  - zstd-static
  - xxhash
  - lz4-c=1.9
  - lz4-c-static
  - cli11
  - fmt
  - nlohmann_json
  - tomlplusplus
  - libhwy
  - libboost-headers
  - gtest
  - gmock
  - benchmark
  - openssh
  - clang-tools=22
  - clang-22  # For the built-in headers, which clang-tidy needs.
  - shellcheck
  - python=3.11
  - numpy
  - pytest
  - ruff
  - mypy
