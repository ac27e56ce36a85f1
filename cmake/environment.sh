#!/usr/bin/env bash
# Brings .env/ in line with environment.yml, both in the current folder.
set -euo pipefail

# A mirror may be given, with the checksum of the file that it serves.
releases=https://github.com/mamba-org/micromamba-releases/releases
url=${MICROMAMBA_URL:-$releases/download/2.3.3-0/micromamba-linux-64}
sha256=${MICROMAMBA_SHA256:-9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b}

fail() {
  echo "dev: $*" >&2
  exit 1
}

fetch_micromamba() {
  local part=.tools/micromamba.part
  echo "dev: found no micromamba, mamba or conda; fetching $url"
  mkdir -p .tools
  curl --fail --silent --show-error --location --output $part "$url" ||
    fail "cannot fetch $url. Install micromamba, mamba or conda, and try again."
  if ! sha256sum --check --status <<<"$sha256  $part"; then
    rm $part
    fail "$url does not have the SHA-256 checksum $sha256"
  fi
  chmod +x $part
  mv $part .tools/micromamba
}

# The copy is made last, so that an interrupted installation is taken up again.
if cmp --silent environment.yml .env/environment.yml; then exit; fi
[[ $(uname -sm) == "Linux x86_64" ]] || fail "environment.yml is for Linux on x86-64"

exec >&2
if ! installer=$(type -P micromamba || type -P mamba || type -P conda); then
  [[ -x .tools/micromamba ]] || fetch_micromamba
  installer=.tools/micromamba
  export MAMBA_ROOT_PREFIX=$PWD/.tools/packages
fi
if [[ -d .env/conda-meta ]]; then verb=update; else verb=create; fi
echo "dev: installing the tools of environment.yml into .env/"
CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
  "$installer" env $verb --quiet --prefix "$(realpath -m .env)" --file environment.yml
cp environment.yml .env/environment.yml
