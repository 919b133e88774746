#!/usr/bin/env bash
# Makes sure that the servers of "npm run test:servers" are there. Prints the folder that holds Mailpit and SeaweedFS.
set -euo pipefail

MAILPIT=1.30.1
SEAWEEDFS=4.18
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/z29c
INSTALLED=$CACHE/mailpit-$MAILPIT-seaweedfs-$SEAWEEDFS

fail() {
  echo "test:servers: $*" >&2
  exit 1
}

PATH=$PATH:/usr/sbin command -v sshd >/dev/null ||
  fail "OpenSSH's sshd is missing. On Debian or Ubuntu: sudo apt-get install openssh-server"

bash "$(dirname "$0")/install-postgres.sh" >/dev/null
bash "$(dirname "$0")/conda-package.sh" verapdf 1.31 >/dev/null
bash "$(dirname "$0")/conda-package.sh" rclone 1.73 >/dev/null
bash "$(dirname "$0")/install-prometheus.sh" >/dev/null

from_conda() {
  local tool
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    "$tool" create --yes --quiet --prefix "$1/env" --override-channels --channel conda-forge \
      "mailpit=$MAILPIT" "seaweedfs=$SEAWEEDFS" >&2 && cp "$1/env/bin/mailpit" "$1/env/bin/weed" "$1" && return
  done
  return 1
}

is_installed() { [ -x "$INSTALLED/mailpit" ] && [ -x "$INSTALLED/weed" ]; }

if ! is_installed; then
  echo "test:servers: installing Mailpit $MAILPIT and SeaweedFS $SEAWEEDFS into $CACHE" >&2
  mkdir -p "$INSTALLED"
  scratch=$(mktemp -d "$CACHE/install.XXXXXX")
  # Moved into place whole, so that an interrupted or concurrent install leaves no broken program.
  if from_conda "$scratch"; then mv "$scratch/mailpit" "$scratch/weed" "$INSTALLED"; fi
  rm -rf "$scratch"
  is_installed || fail "could not install Mailpit and SeaweedFS from conda-forge. Put micromamba, mamba or conda on
  PATH, or put the programs \"mailpit\" and \"weed\" into $INSTALLED"
fi
echo "$INSTALLED"
