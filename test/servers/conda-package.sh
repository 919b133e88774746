#!/usr/bin/env bash
# Prints the folder of a conda-forge package's programs, and installs it at the first call. Takes its name and version.
set -euo pipefail

# PostgreSQL does not run as root, and no other user can read root's home.
if [ "$(id -u)" = 0 ]; then CACHE=/var/cache/z29c; else CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/z29c; fi
INSTALLED=$CACHE/$1-$2

umask 022
for tool in micromamba mamba conda; do
  if [ -d "$INSTALLED/bin" ] || ! command -v "$tool" >/dev/null; then continue; fi
  echo "Installing $1 $2 into $CACHE" >&2
  mkdir -p "$CACHE"
  # An environment cannot be moved, so a link to it is what marks a whole install.
  scratch=$(mktemp -d "$INSTALLED.XXXXXX")
  chmod 755 "$scratch"
  if "$tool" create --yes --quiet --prefix "$scratch/env" --override-channels --channel conda-forge "$1=$2" >&2; then
    ln -sfn "$scratch/env" "$INSTALLED"
  else
    rm -rf "$scratch"
  fi
done
if [ ! -d "$INSTALLED/bin" ]; then
  echo "Could not install $1 $2 from conda-forge. Put micromamba, mamba or conda on PATH." >&2
  exit 1
fi
echo "$INSTALLED/bin"
