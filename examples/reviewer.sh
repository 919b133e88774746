#!/usr/bin/env bash
# A reviewer with only the Temporal CLI.
#   reviewer.sh                                            lists what waits for review
#   reviewer.sh ID                                         shows a delivery's status
#   reviewer.sh ID STEP REVISION DIGEST REFERENCE AUTHOR   attaches the receipt that you found
set -euo pipefail

case $# in
  0) exec temporal workflow list --query "Z29cState = 'needs-review' AND ExecutionStatus = 'Running'" ;;
  1) exec temporal workflow query --workflow-id "$1" --name status --output json ;;
esac

quoted() {
  local text=${1//\\/\\\\}
  printf '"%s"' "${text//\"/\\\"}"
}

# The key holds the revision, so running this again repeats the same action.
key=$(quoted "receipt-$2-$3")
temporal workflow signal --workflow-id "$1" --name act --input "{
  \"key\": $key, \"action\": \"attach-receipt\", \"author\": $(quoted "$6"),
  \"step\": $(quoted "$2"), \"stepRevision\": $((10#$3)), \"artifactDigest\": $(quoted "$4"), \"reference\": $(quoted "$5"),
  \"evidence\": \"The destination lists it\", \"reason\": \"Its key is the step's effect key\"
}"

for _ in $(seq 60); do
  verdict=$(temporal workflow query --workflow-id "$1" --name verdict --input "$key")
  [[ $verdict == *'"pending"'* ]] || break
  sleep 0.5
done
echo "$verdict"
