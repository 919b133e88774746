#!/usr/bin/env bash
# Prints the folder of PostgreSQL's programs: $POSTGRES_BIN, else Debian's, else conda-forge's, which it installs.
set -euo pipefail

POSTGRES=18
# PostgreSQL does not run as root, and no other user can read root's home.
if [ "$(id -u)" = 0 ]; then CACHE=/var/cache/z29c; else CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/z29c; fi
INSTALLED=$CACHE/postgresql-$POSTGRES

print_if_there() {
  local folder
  for folder in "$@"; do
    if [ -x "$folder/initdb" ] && [ -x "$folder/postgres" ]; then
      echo "$folder"
      exit 0
    fi
  done
}

print_if_there ${POSTGRES_BIN:+"$POSTGRES_BIN"} /usr/lib/postgresql/*/bin "$INSTALLED/bin"

echo "test:servers: installing PostgreSQL $POSTGRES into $CACHE" >&2
umask 022
mkdir -p "$CACHE"
for tool in micromamba mamba conda; do
  command -v "$tool" >/dev/null || continue
  # An environment cannot be moved, so a link to it is what marks a whole install.
  scratch=$(mktemp -d "$INSTALLED.XXXXXX")
  chmod 755 "$scratch"
  if "$tool" create --yes --quiet --prefix "$scratch/env" --override-channels --channel conda-forge \
    "postgresql=$POSTGRES" >&2; then
    ln -sfn "$scratch/env" "$INSTALLED"
    print_if_there "$INSTALLED/bin"
  fi
  rm -rf "$scratch"
done
echo "test:servers: could not install PostgreSQL from conda-forge. Put micromamba, mamba or conda on PATH, or name
  the folder of \"initdb\" and \"postgres\" in POSTGRES_BIN" >&2
exit 1
