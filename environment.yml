# Everything that builds, tests and lints warptape. `./dev` installs it into .env/.
name: warptape
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The old sysroot makes binaries that run on any target with glibc 2.28.
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4
  - mold=2.40
  - cuda-version=13.1
  - cuda-nvcc
  - cuda-cupti-dev
  - cuda-nvtx-dev
  - cuda-gdb
  - cuda-nvdisasm
  - capnproto=1.1
  - zstd-static=1.5
  - xxhash=0.8
  - lz4-c=1.9
  - lz4-c-static
  - cli11=2.7
  - fmt=12
  - nlohmann_json=3.12
  - tomlplusplus=3.3
  - libboost-headers=1.91
  - indicators=2.3
  - libhwy=1.4
  - cpp-httplib
  - gtest=1.17
  - gmock=1.17
  - benchmark=1.9
  - openssh=10
  - tcsh  # A login shell that quotes unlike sh, for the SSH tests.
  - clang-tools=22
  - clang-22  # Also has the built-in headers, which clang-tidy needs.
  - libcxx-devel=22  # To build as macOS would.
  - fish  # These two, to test the completions.
  - zsh
  - shellcheck=0.11
  - python=3.11
  - numpy=2
  - pytest=9
  - pytest-xdist=3
  - ruff=0.16
  - mypy=2.3
  - nodejs=22  # Only to lint and test the viewer and the debug adapter.
