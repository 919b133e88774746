#!/usr/bin/env bash
# Prints the folder of PostgreSQL's programs: $POSTGRES_BIN, else Debian's, else conda-forge's, which it installs.
set -euo pipefail

for folder in ${POSTGRES_BIN:+"$POSTGRES_BIN"} /usr/lib/postgresql/*/bin; do
  if [ -x "$folder/initdb" ] && [ -x "$folder/postgres" ]; then
    echo "$folder"
    exit 0
  fi
done
exec bash "$(dirname "$0")/conda-package.sh" postgresql 18
