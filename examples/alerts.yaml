# Prometheus alert rules for Z29C. docs/guides/monitoring.md describes the metrics.
groups:
  # Every worker and gateway reports these for the whole installation. z29c doctor has the same limits.
  - name: z29c-health
    rules:
      - alert: Z29cNoWorker
        expr: absent(z29c_worker_answers == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No worker answers
          action: Start one with z29c worker. If one is running, run z29c doctor.
      - alert: Z29cStoreNotWritable
        expr: min(z29c_store_writable) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The store is full or away, so nothing is sent
          action: Run z29c doctor on the host that reports it.
      - alert: Z29cDestinationBlocked
        expr: max by (destination, cause) (z29c_blocked_steps{cause=~"credentials|unavailable|destination-removed"}) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} steps at {{ $labels.destination }} are blocked: {{ $labels.cause }}"
          action: Run z29c doctor, which quotes the destination's answer.
      - alert: Z29cDeliveriesBlocked
        expr: max by (destination, cause) (z29c_blocked_steps{cause!~"credentials|unavailable|destination-removed"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} steps at {{ $labels.destination }} are blocked: {{ $labels.cause }}"
          action: Run z29c doctor, which gives the cause and the remedy.
      - alert: Z29cMailboxNotRead
        expr: max by (destination) (z29c_mailbox_ok) == 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "The mailbox of {{ $labels.destination }} is not being read, so bounces go unnoticed"
          action: Run z29c doctor, which quotes the mail server's answer.
      - alert: Z29cDeliveryIsOld
        expr: max(z29c_oldest_delivery_age_seconds) > 3600
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A delivery has been under way for {{ $value | humanizeDuration }}"
          action: Run z29c doctor, which names it.
      - alert: Z29cReviewIsOld
        expr: max(z29c_oldest_review_age_seconds) > 4 * 3600
        labels: { severity: warning }
        annotations:
          summary: "A delivery has waited {{ $value | humanizeDuration }} for a reviewer"
          action: Run z29c list --state needs-review.
      - alert: Z29cApprovalIsOld
        expr: max(z29c_oldest_approval_age_seconds) > 24 * 3600
        labels: { severity: warning }
        annotations:
          summary: "A delivery or a batch has waited {{ $value | humanizeDuration }} for approval"
          action: Run z29c doctor, which names it.
      - alert: Z29cBatchStalled
        expr: max by (cause) (z29c_stalled_batches) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A batch has stalled: {{ $labels.cause }}"
          action: Run z29c doctor, which names it.
      - alert: Z29cManyBounces
        expr: max by (destination) (z29c_recent_bounce_ratio) > 0.05 and max by (destination) (z29c_recent_bounces) >= 5
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last day's sends to {{ $labels.destination }} bounced"
          action: Run z29c doctor, which gives the commonest cause.
      - alert: Z29cIndexAway
        expr: min(z29c_index_ready) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The index is away or still being built
          action: Sends go on, but search does not. Run z29c doctor.
      - alert: Z29cIndexBehind
        expr: max(z29c_index_lag_seconds) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The index is {{ $value | humanizeDuration }} behind the store"
          action: Sends go on, but lists are out of date. Run z29c doctor.
      - alert: Z29cHealthUnknown
        expr: max by (part) (z29c_health_known) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "No process can measure {{ $labels.part }}, so its alerts cannot fire"
          action: Run z29c doctor, which says why.
  - name: z29c-events
    rules:
      - alert: Z29cDuplicate
        expr: sum by (destination) (increase(z29c_steps_with_duplicates_total[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.destination }} got a document more than once"
          action: Unless a reviewer authorised it, the destination broke its contract. Run z29c check-destination.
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
