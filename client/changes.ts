// Learns from Temporal's long poll that a run has changed, so that nobody need ask again and again.
import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../protocol/duration';
import { type Status, statusSchema } from '../protocol/status';
import { decodePayload, type Run } from './runs';
import type { Temporal } from './temporal';

/** Temporal answers a long poll that has no news after 20 seconds, unless it is set up otherwise. */
const LONG_POLL_MS = 2 * MINUTE;
/** `HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT`. */
const ONLY_CLOSE = 2;

const FIRST_PAUSE_MS = 25;
const MAX_PAUSE_MS = SECOND;
/** The largest delay that a timer takes. */
const MAX_TIMER_MS = 2 ** 31 - 1;

type History = Temporal['client']['workflowService']['getWorkflowExecutionHistory'];
type Request = Omit<Parameters<History>[0], 'namespace'>;

async function pollHistory(
  temporal: Temporal,
  request: Request,
  untilTime: number,
  signal?: AbortSignal,
): Promise<Awaited<ReturnType<History>>> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, Math.min(untilTime - Date.now(), MAX_TIMER_MS));
  signal?.addEventListener('abort', abort);
  const { client, namespace } = temporal;
  const ask = (): ReturnType<History> =>
    client.workflowService.getWorkflowExecutionHistory({ ...request, namespace, waitNewEvent: true });
  try {
    signal?.throwIfAborted();
    return await client.withAbortSignal(stop.signal, () => temporal.call(ask, LONG_POLL_MS));
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

/** The result of a run that succeeds by that time. Nothing for any other, of which its memo says more. */
export async function awaitSuccess(
  temporal: Temporal,
  workflowId: string,
  untilTime: number,
  signal?: AbortSignal,
): Promise<Status | undefined> {
  try {
    const request = { execution: { workflowId }, historyEventFilterType: ONLY_CLOSE };
    const [event] = (await pollHistory(temporal, request, untilTime, signal)).history?.events ?? [];
    const payload = event?.workflowExecutionCompletedEventAttributes?.result?.payloads?.[0];
    const status = statusSchema.safeParse(await decodePayload(temporal, payload)).data;
    // A run that closed under 0.2.0 calls a bounce delivered.
    return status?.state === 'delivered' && !status.steps.some(({ reports }) => reports) ? status : undefined;
  } catch {
    return undefined;
  }
}

/** For one delivery, whichever run it has. */
export class Changes {
  private place?: { runId: string; token?: Uint8Array | null };
  private pauseMs = FIRST_PAUSE_MS;

  constructor(
    private readonly temporal: Temporal,
    private readonly untilTime: number,
    private readonly signal?: AbortSignal,
  ) {}

  /** Returns once the status may differ from the one that `run` showed, or the time is up. */
  async next(run: Run | undefined): Promise<void> {
    // Nothing tells of the next run of a closed one, nor that Temporal is back.
    if (run?.running && (await this.follow(run).catch(() => false))) return;
    const ms = Math.max(0, Math.min(this.pauseMs, this.untilTime - Date.now()));
    this.pauseMs = Math.min(MAX_PAUSE_MS, this.pauseMs * 1.3);
    await sleep(ms, undefined, { signal: this.signal });
  }

  private async follow({ workflowId, runId }: Run): Promise<true> {
    const place = this.place?.runId === runId ? this.place : { runId, token: undefined };
    // After a failure it begins anew, since Temporal may no longer know the token.
    this.place = undefined;
    for (;;) {
      const request = { execution: { workflowId, runId }, nextPageToken: place.token };
      const { history, nextPageToken } = await pollHistory(
        this.temporal,
        request,
        this.untilTime,
        this.signal,
      );
      place.token = nextPageToken;
      if (!nextPageToken?.length) return true;
      // An answer with no events is the end of a long poll, and a moment to make sure.
      if (
        history?.events?.length &&
        !history.events.some((event) => event.workflowPropertiesModifiedEventAttributes)
      )
        continue;
      this.place = place;
      return true;
    }
  }
}
