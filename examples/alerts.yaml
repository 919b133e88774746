# Prometheus alert rules for Z29C. docs/monitoring.md describes the metrics.
groups:
  - name: z29c
    rules:
      - alert: Z29cDuplicate
        expr: sum by (destination) (increase(z29c_steps_with_duplicates_total[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.destination }} got a document more than once"
          action: Unless a reviewer authorised it, the destination broke its contract. Run z29c check-destination.
      - alert: Z29cReviewIsOld
        expr: max(z29c_oldest_review_age_seconds) > 4 * 3600
        labels: { severity: warning }
        annotations:
          summary: A delivery has waited over four hours for a reviewer
          action: Run z29c list --state needs-review.
      - alert: Z29cManyReviews
        expr: sum(increase(z29c_steps_reviewed_total[1h])) > 0.01 * sum(increase(z29c_intents_total[1h])) and sum(increase(z29c_steps_reviewed_total[1h])) >= 5
        labels: { severity: warning }
        annotations:
          summary: Over one in a hundred intents needs a reviewer
          action: Find the destination that loses its replies, and see whether it can offer dedupe or look-up.
      - alert: Z29cWindowExpired
        expr: sum by (destination) (increase(z29c_expired_windows_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Recovery at {{ $labels.destination }} came after its dedupe window"
          action: The workers or the destination were away for longer than the window.
      - alert: Z29cKeyMisuse
        expr: sum by (result) (increase(z29c_submissions_total{result=~"key-conflict|key-expired"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Submissions were answered with {{ $labels.result }}"
          action: A sender reuses keys for other commands, or repeats commands after the key window.
      - alert: Z29cNothingSettles
        expr: sum(increase(z29c_submissions_total{result="accepted"}[15m])) > 0 unless sum(increase(z29c_steps_settled_total[15m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Intents are being recorded, and no step settles
          action: Run z29c doctor, and z29c list --state blocked.
      - alert: Z29cIndexAway
        expr: min(z29c_index_ready) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The index is away or still being built
          action: Sends go on, but search does not. Run z29c doctor.
