import { type Clock, pause } from '../protocol/clock';
import { SECOND } from '../protocol/duration';
import type { Entry, Failure } from '../protocol/journal';
import type { Outage, RetryPolicy } from '../protocol/rules/contract';

/** Deliveries that must fail in a row before the destination counts as down. Fewer may each have a fault of its own. */
const FAILURES_TO_OPEN = 5;
/** Two sign-ins a minute lock no account, and nobody waits long after a repair. */
const MAX_PROBE_INTERVAL_MS = 30 * SECOND;
const POLL_MS = 250;
/** How long a step that was woken has to make the probe. It may have been cancelled meanwhile. */
const WAKE_INTERVAL_MS = 2 * SECOND;

interface Attempted {
  workflowId: string;
  subject: string;
  retry: RetryPolicy;
  /** Of the step's budget, this one included. */
  tries: number;
}

/**
 * A circuit breaker: what one worker has seen of one destination. It only delays sends of which nothing is in doubt,
 * so losing it in a restart costs a few more tries and nothing else.
 */
export class Breaker {
  recoveredAt: number;
  /** These describe the failures since a request last got through. */
  private failures = 0;
  private readonly deliveries = new Set<string>();
  /** Those of them that sleep on a blocked step's long timer. */
  private readonly sleepers = new Set<string>();
  private readonly bySubject = new Map<string, Failure>();
  private open?: {
    since: number;
    probes: number;
    lastProbeAt: number;
    nextWakeAt: number;
    retry: RetryPolicy;
  };

  constructor(private readonly clock: Clock) {
    this.recoveredAt = clock.now();
  }

  /**
   * Nothing for a subject that has yet to fail, since the fault may lie in another's documents. `resumedAt`: when a
   * person asked for a try, which earns a probe unless there has been one since.
   */
  outageFor(subject: string, resumedAt = 0): Outage | undefined {
    const failure = this.bySubject.get(subject);
    if (!this.open || !failure) return undefined;
    const { since, probes, lastProbeAt, retry } = this.open;
    const blocked = failure.kind === 'credentials' || probes >= retry.attempts;
    return { since, failure, blocked, mayProbe: this.isProbeDue() || resumedAt > lastProbeAt };
  }

  noteProbe(): void {
    if (!this.open) return;
    this.open.probes++;
    this.open.lastProbeAt = this.clock.now();
  }

  /** Learns from a journal entry. Returns the deliveries to wake, if it shows that the destination is back. */
  observe(entry: Entry, { workflowId, subject, retry, tries }: Attempted): string[] {
    if (entry.type !== 'miss' && entry.type !== 'outcome') return [];
    const failure = entry.type === 'miss' ? entry.failure : entry.outcome;
    // A refusal, a deferred recipient or a lost reply shows that the request got through.
    if (!('kind' in failure) || failure.kind === 'refused' || failure.deferred)
      return this.close().filter((id) => id !== workflowId);
    if (failure.kind !== 'credentials' && failure.kind !== 'transient') return [];

    this.failures++;
    this.bySubject.set(subject, failure);
    if (!this.open) this.deliveries.add(workflowId);
    const isBlocked = failure.kind === 'credentials' || tries >= retry.attempts;
    if (isBlocked && !this.open) this.sleepers.add(workflowId);
    const now = this.clock.now();
    if (this.deliveries.size >= FAILURES_TO_OPEN)
      this.open ??= { since: now, probes: 0, lastProbeAt: now, nextWakeAt: now, retry };
    return [];
  }

  /** Returns when the destination is back, or the caller is the one to probe it, or at `until` or the signal. */
  async wait(until: number, signal?: AbortSignal): Promise<void> {
    while (this.open && this.clock.now() < until && !signal?.aborted) {
      if (this.isProbeDue() && this.open.nextWakeAt <= this.clock.now()) {
        this.open.nextWakeAt = this.clock.now() + WAKE_INTERVAL_MS;
        return;
      }
      await pause(this.clock, POLL_MS);
    }
  }

  private isProbeDue(): boolean {
    if (!this.open) return false;
    const { probes, lastProbeAt, retry } = this.open;
    const needsOperator = [...this.bySubject.values()].some(({ kind }) => kind === 'credentials');
    const backoffMs = needsOperator ? retry.maxMs : retry.initialMs * 2 ** probes;
    return this.clock.now() >= lastProbeAt + Math.min(backoffMs, retry.maxMs, MAX_PROBE_INTERVAL_MS);
  }

  private close(): string[] {
    // One failure among successes is that document's own.
    const wasDown = this.failures > 1;
    const sleepers = wasDown ? [...this.sleepers] : [];
    if (wasDown) this.recoveredAt = this.clock.now();
    this.failures = 0;
    for (const seen of [this.deliveries, this.sleepers, this.bySubject]) seen.clear();
    this.open = undefined;
    return sleepers;
  }
}
