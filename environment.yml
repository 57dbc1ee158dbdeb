# All that the build and `make test` need, from conda-forge and with no root:
#   micromamba create -f environment.yml
#   micromamba run -n mltrace make install PREFIX=$HOME/.local
#   micromamba run -n mltrace make test PYTHON=python3
name: mltrace
channels:
  - conda-forge
dependencies:
  - c-compiler
  - isa-l
  - jansson
  - libarchive
  - libcurl
  - libmicrohttpd
  - libsqlite
  - make
  - pcre2
  - protobuf-c
  - pytest
  - xxhash
  - xz
  - zlib
  - zstd
