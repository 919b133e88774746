#!/usr/bin/env bash
# Prints the folder of prometheus and promtool. Debian's package is only unpacked, since installing it starts a server.
# conda-forge's has no promtool.
set -euo pipefail

if command -v prometheus >/dev/null && command -v promtool >/dev/null; then
  dirname "$(command -v promtool)"
  exit 0
fi
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/z29c
if [ ! -x "$CACHE/prometheus/promtool" ]; then
  echo "Unpacking Debian's prometheus into $CACHE" >&2
  mkdir -p "$CACHE"
  scratch=$(mktemp -d "$CACHE/install.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  if ! (cd "$scratch" && apt-get download -qq prometheus && dpkg-deb --extract prometheus_*.deb .) >&2; then
    echo "Could not get Prometheus. Run apt-get update, or put prometheus and promtool on PATH." >&2
    exit 1
  fi
  # Moved into place whole. A concurrent install may have come first.
  mv --no-target-directory "$scratch/usr/bin" "$CACHE/prometheus" || [ -x "$CACHE/prometheus/promtool" ]
fi
echo "$CACHE/prometheus"
