"""Sends a letter over HTTP, with Python's own library: python3 send.py KEY DESTINATION"""

import hashlib
import json
import os
import sys
import time
import unicodedata
import urllib.error
import urllib.request

URL = os.environ.get("Z29C_URL", "http://127.0.0.1:7234")


def workflow_id(subject, key):
    """Only a Temporal client needs this. Without ensure_ascii=False, a key such as Müller-1 gets a wrong ID."""
    parts = [unicodedata.normalize("NFC", part) for part in ("deliver", subject, key)]
    text = json.dumps(parts, ensure_ascii=False, separators=(",", ":"))
    return "delivery-" + hashlib.sha256(text.encode()).hexdigest()[:32]


def submit(key, command):
    headers = {
        "Authorization": "Bearer " + os.environ["Z29C_TOKEN"],
        "Content-Type": "application/json",
        "Idempotency-Key": key.encode(),
    }
    request = urllib.request.Request(URL + "/v1/deliveries", json.dumps(command).encode(), headers)
    # With no clear answer it may have been recorded, and a repeat under the same key is safe.
    for attempt in range(5):
        try:
            with urllib.request.urlopen(request, timeout=30) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code < 500 and error.code != 429:
                sys.exit(json.load(error)["detail"])
        except OSError:
            pass
        time.sleep(2**attempt)
    sys.exit("No answer. Run this again with the same key.")


if __name__ == "__main__":
    key, destination = sys.argv[1:]
    data = {"title": "Renewal notice", "body": "It renews on 1 January."}
    receipt = submit(key, {"document": {"template": "letter", "data": data}, "deliveries": [{"destination": destination}]})
    print(receipt["status"], receipt["workflowId"])
