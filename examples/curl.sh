#!/usr/bin/env bash
# Sends a letter whose reply the destination loses, repeats the request, and resolves the review.
# With "npm start" running: bash examples/curl.sh
set -euo pipefail

url=${Z29C_URL:-http://127.0.0.1:7234}
sandbox=${SANDBOX_URL:-http://127.0.0.1:7235}
token=${Z29C_TOKEN:-$(cat "${Z29C_DATA_DIR:-.z29c}/dev-token")}

# Under one key a request can be repeated freely, so curl may retry it.
api() { curl -sS --fail-with-body --retry 5 -H "Authorization: Bearer $token" "$url/v1/$1" "${@:2}"; }
post() { api "$1" -H "Idempotency-Key: $2" -H 'Content-Type: application/json' -d "$3"; }
field() { node -p "JSON.parse(require('node:fs').readFileSync(0, 'utf8'))$1"; }
wait_for() {
  for _ in $(seq 200); do
    status=$(api "operations/$key")
    if [ "$(field .state <<<"$status")" = "$1" ]; then echo "State: $1"; return; fi
    sleep 0.3
  done
  echo "It did not become $1: $status" >&2
  exit 1
}

# A real caller saves the key before it sends anything.
key="letter-$(date +%s)-$RANDOM"
command='{
  "document": { "template": "letter", "data": { "title": "Renewal notice", "body": "Hello." } },
  "deliveries": [{ "destination": "opaque", "params": { "fault": "lose-reply" } }]
}'
echo "First request: $(post deliveries "$key" "$command" | field .status)"
echo "Same request again: $(post deliveries "$key" "$command" | field .status)"

# This destination can neither drop a repeat nor be asked, so a person has to look.
wait_for needs-review
id=$(field .workflowId <<<"$status")
evidence="$sandbox/effects?key=$(field '.steps[0].effectKey' <<<"$status")"
receipt=$(cat <<JSON
{
  "action": "attach-receipt",
  "stepRevision": $(field '.steps[0].revision' <<<"$status"),
  "artifactDigest": "$(field .artifact.digest <<<"$status")",
  "reference": "$(curl -sS --fail "$evidence" | field '[0].reference')",
  "evidence": "$evidence",
  "reason": "The sandbox lists it under the effect key"
}
JSON
)
echo "Review: $(post "deliveries/$id/actions" "$key-review" "$receipt" | field .status)"
wait_for delivered
echo "$url/deliveries/$id"
