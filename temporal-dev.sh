#!/usr/bin/env bash
# Runs Temporal's dev server for Z29C in the foreground, on loopback, with its UI.
#   TEMPORAL_PORT  the server's port (7233); the UI is 1000 higher
#   Z29C_DATA_DIR  where the database goes (.z29c)
# With --install, it only makes sure that the Temporal CLI is there, and prints its path.
# With --tied, it stops when its standard input closes, so that it cannot outlive its parent.
# Flags after --tied go to the server.
set -euo pipefail

VERSION=1.7.0
PORT=${TEMPORAL_PORT:-7233}
DATA=${Z29C_DATA_DIR:-.z29c}
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/z29c
INSTALLED=$CACHE/temporal-$VERSION

fail() {
  echo "temporal-dev: $*" >&2
  exit 1
}

from_conda() {
  local tool
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    "$tool" create --yes --quiet --prefix "$1/env" --override-channels --channel conda-forge \
      "temporalio-cli=$VERSION" >&2 && cp "$1/env/bin/temporal" "$1/temporal" && return
  done
  return 1
}

from_temporal() {
  local platform arch
  platform=$(uname -s | tr '[:upper:]' '[:lower:]')
  arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  curl --fail --silent --show-error --location --connect-timeout 15 \
    "https://temporal.download/cli/archive/v$VERSION?platform=$platform&arch=$arch" | tar -xz -C "$1" temporal
}

install() {
  echo "temporal-dev: installing the Temporal CLI $VERSION into $CACHE" >&2
  mkdir -p "$INSTALLED"
  local scratch
  scratch=$(mktemp -d "$CACHE/install.XXXXXX")
  # Moved into place whole, so that an interrupted or concurrent install leaves no broken program.
  if from_conda "$scratch" || from_temporal "$scratch"; then mv "$scratch/temporal" "$INSTALLED/temporal"; fi
  rm -rf "$scratch"
  [ -x "$INSTALLED/temporal" ] || fail "could not install the Temporal CLI. Put version $VERSION or later on PATH as
  \"temporal\": \"brew install temporal\", \"conda install -c conda-forge temporalio-cli\", or a download
  from https://docs.temporal.io/cli"
}

if ! TEMPORAL=$(command -v temporal); then
  TEMPORAL=$INSTALLED/temporal
  [ -x "$TEMPORAL" ] || install
fi
if [ "${1:-}" = --install ]; then
  echo "$TEMPORAL"
  exit
fi

[[ $PORT =~ ^[1-9][0-9]{0,4}$ && $PORT -le 64535 ]] || fail "TEMPORAL_PORT must be a number from 1 to 64535"
UI_PORT=$((PORT + 1000))
for port in "$PORT" "$UI_PORT"; do
  if (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
    fail "port $port is in use. Stop what listens there, or set TEMPORAL_PORT to another (the UI takes it plus 1000)."
  fi
done
mkdir -p "$DATA"

# The caller's variables and profiles may name a real cluster, which must not be touched from here.
operator() {
  "$TEMPORAL" operator "$@" --address "127.0.0.1:$PORT" --namespace default \
    --disable-config-env --disable-config-file
}

# The flag at start serves a new database at once, but ignores new names on an existing one. So both are used.
AT_START=()
AFTERWARDS=()
for attribute in Z29cState=Keyword Z29cSubject=Keyword Z29cKey=Keyword Z29cBatch=Keyword Z29cDestinations=KeywordList; do
  AT_START+=(--search-attribute "$attribute")
  AFTERWARDS+=(--name "${attribute%=*}" --type "${attribute#*=}")
done

set_up() {
  operator namespace update --retention 720h &&
    operator search-attribute create "${AFTERWARDS[@]}" &&
    "$TEMPORAL" workflow count --query "Z29cState = '' AND Z29cDestinations = ''" --address "127.0.0.1:$PORT" \
      --namespace default --disable-config-env --disable-config-file
}

for name in "${!TEMPORAL_@}"; do unset "$name"; done

SERVER=$$
(
  for _ in $(seq 300); do
    kill -0 "$SERVER" 2>/dev/null || exit
    if output=$(set_up 2>&1); then
      echo "Temporal is ready at 127.0.0.1:$PORT; its UI is at http://127.0.0.1:$UI_PORT"
      exit
    fi
    sleep 0.2
  done
  echo "temporal-dev: could not set up the namespace: $output" >&2
  kill "$SERVER"
) &
if [ "${1:-}" = --tied ]; then
  (
    cat
    kill "$SERVER"
  ) <&0 >/dev/null 2>&1 &
fi

# The new matcher honours priorities and lets subjects take turns.
# The write-ahead log, eager activities, one partition and cached search attributes make a delivery several
# times faster, and an acknowledged start still survives kill -9. The last three settings lift the one-second
# floor on timers, and let a deleted run go within seconds instead of a minute.
export GOGC=400
exec "$TEMPORAL" server start-dev --ip 127.0.0.1 --port "$PORT" --ui-port "$UI_PORT" \
  --db-filename "$DATA/temporal.db" --log-level error "${AT_START[@]}" \
  --dynamic-config-value frontend.enableServerVersionCheck=false \
  --dynamic-config-value matching.useNewMatcher=true \
  --dynamic-config-value matching.enableFairness=true \
  --sqlite-pragma journal_mode=WAL \
  --dynamic-config-value system.forceSearchAttributesCacheRefreshOnRead=false \
  --dynamic-config-value system.enableActivityEagerExecution=true \
  --dynamic-config-value history.transferProcessorMaxPollRPS=1000 \
  --dynamic-config-value matching.numTaskqueueReadPartitions=1 \
  --dynamic-config-value matching.numTaskqueueWritePartitions=1 \
  --dynamic-config-value 'history.timerProcessorMaxTimeShift="10ms"' \
  --dynamic-config-value 'history.transferProcessorUpdateAckInterval="1s"' \
  --dynamic-config-value 'history.visibilityProcessorUpdateAckInterval="1s"' "${@:2}"
