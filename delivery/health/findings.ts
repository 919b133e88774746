// Judges an installation's health, in words. The example alerts have the same limits, and a test compares the two.
import { Duration } from 'luxon';
import { iso } from '../../protocol/clock';
import { DAY, formatDuration, HOUR, SECOND } from '../../protocol/duration';
import { type Batches, IDLE_MS } from './batches';
import type { Health, Part, Parts } from './health';
import type { Blocked } from './open-deliveries';
import type { Waiting } from './sources';

const LIMITS = {
  dueMs: HOUR,
  reviewMs: 4 * HOUR,
  approvalMs: DAY,
  /** A few dead addresses are everyday work. Mail providers begin to suspend senders at this share. */
  bounces: { steps: 5, share: 0.05 },
} as const;

export interface Finding {
  /** With `destination` and `cause`, it tells one trouble from another. */
  name: string;
  destination?: string;
  cause?: string;
  /** The parts that it was judged from. */
  parts: Part[];
  /** `failed`: the installation itself is at fault. */
  status: 'ok' | 'warning' | 'failed';
  found: string;
  /** It may name a subject or quote a destination, so it is never logged. */
  detail?: string;
  remedy?: string;
}
type Verdict = Omit<Finding, 'name' | 'parts'>;

const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

function formatAge(ms: number): string {
  const age = Duration.fromMillis(Math.max(SECOND, ms), { locale: 'en' }).shiftTo(
    'days',
    'hours',
    'minutes',
    'seconds',
  );
  const unit = (['days', 'hours', 'minutes'] as const).find((each) => age.get(each)) ?? 'seconds';
  return plural(Math.floor(age.get(unit)), unit.slice(0, -1));
}

export const computeAgeMs = ({ since }: Waiting, now: number): number => Math.max(0, now - (since ?? now));

/** Of deliveries and of stored batches together. */
export function sumApprovals({ deliveries, batches }: Health): Waiting | undefined {
  if (!deliveries?.value || !batches?.value) return undefined;
  const [one, other] = [deliveries.value.approvals, batches.value.approvals];
  const oldest =
    (other.since ?? Number.POSITIVE_INFINITY) < (one.since ?? Number.POSITIVE_INFINITY) ? other : one;
  return { ...oldest, count: one.count + other.count };
}

const NO_ROOM = /ENOSPC|EDQUOT|no space left|disk (is )?full|quota/i;

export const judgeStore = ({ fault }: Parts['store']): Verdict =>
  fault === undefined
    ? { status: 'ok', found: 'it takes writes' }
    : {
        status: 'failed',
        found: NO_ROOM.test(fault) ? `it is full: ${fault}` : fault,
        remedy: NO_ROOM.test(fault)
          ? 'Enlarge its volume, or delete other files there, but none of the store. Nothing is sent until then, and all goes on by itself afterwards.'
          : "Check the config's store, that it is mounted or running, and its permissions. Nothing is sent until then.",
      };

export const judgeWorker = (answers: boolean): Verdict =>
  answers
    ? { status: 'ok', found: 'one answers' }
    : {
        status: 'failed',
        found: 'none answers, so each has stopped or is frozen',
        remedy: 'Start one with "z29c worker". Until then, commands are recorded and wait.',
      };

function judgeWaiting(waiting: Waiting, verb: string, limitMs: number, remedy: string, now: number): Verdict {
  const ageMs = computeAgeMs(waiting, now);
  const found = `${waiting.count || 'none'} ${verb}${waiting.since ? `, the oldest for ${formatAge(ageMs)}` : ''}`;
  return ageMs > limitMs
    ? { status: 'warning', found, remedy, detail: `That is ${waiting.oldest}.` }
    : { status: 'ok', found };
}

const RESUME = 'They go on by themselves, or at once with "z29c act ID resume".';

function judgeBlocked({ destination, cause, steps, example }: Blocked): Verdict {
  const ofInstallation = new Map([
    [
      'credentials',
      `Correct the password, key or other setting of ${destination} in the config, and restart the workers. ${RESUME}`,
    ],
    ['unavailable', `Check that ${destination} is running, and that the workers can reach it. ${RESUME}`],
    ['destination-removed', 'Put the destination back into the config, or cancel those deliveries.'],
  ]).get(cause);
  const ofDeliveries = new Map([
    [
      'interrupted',
      'Their runs were terminated. Find them with "z29c list --state interrupted", and resume or cancel each.',
    ],
    ['unreadable', "Give this process the workers' Z29C_PAYLOAD_KEYS, and their release of Z29C."],
  ]).get(cause);
  return {
    destination,
    cause,
    status: ofInstallation ? 'failed' : 'warning',
    found: `${plural(steps, 'step')} at ${destination}: ${cause}`,
    detail: `One is in ${example.workflowId}. ${example.reason ?? ''}`.trim(),
    remedy:
      ofInstallation ??
      ofDeliveries ??
      `Find them with "z29c list --state blocked", and mend the cause that each gives. ${RESUME}`,
  };
}

const STALLS = {
  blocked: ['its run is blocked', 'Mend the cause. It then goes on by itself.'],
  interrupted: ['its run was terminated', 'Run "z29c batches resume NAME --subject SUBJECT --author YOU".'],
  idle: [
    `no row was released for ${formatDuration(IDLE_MS)}`,
    'Check that a worker runs, and look for errors in its log.',
  ],
} as const;

function judgeBatches({ sending, stalled }: Batches): Verdict[] {
  if (!stalled.length) return sending ? [{ status: 'ok', found: `${sending} being sent` }] : [];
  return Object.entries(STALLS).flatMap(([cause, [words, remedy]]) => {
    const those = stalled.filter((batch) => batch.cause === cause);
    const detail = those
      .map(({ name, subject, blockedBy }) => `${name} of ${subject}${blockedBy ? `: ${blockedBy}` : ''}`)
      .join('; ');
    return those.length
      ? { cause, status: 'warning', found: `${those.length} stalled, since ${words}`, detail, remedy }
      : [];
  });
}

const judgeBounces = (bounces: Parts['bounces']): Verdict[] =>
  [...bounces].map(([destination, { steps, share, commonestCause }]) => ({
    destination,
    found: `${steps} of the last day's sends to ${destination} (${Math.round(share * 100)}%), most often as ${commonestCause}`,
    ...(steps >= LIMITS.bounces.steps && share > LIMITS.bounces.share
      ? {
          status: 'warning',
          remedy: `"z29c search bounced --destination ${destination}" has them, or with no index "z29c list --state bounced". Correct the addresses, or for sender-refused your SPF and DKIM records.`,
        }
      : { status: 'ok' }),
  }));

const judgeMailboxes = (mailboxes: Parts['mailboxes']): Verdict[] =>
  mailboxes.map(({ destination, isPaused, lastGoodAt, fault }) => {
    const never = fault ? 'has no good reading on record' : 'has yet to be read';
    const last = lastGoodAt ? `was last read at ${iso(lastGoodAt)}` : never;
    const found = `that of ${destination} ${isPaused ? 'is paused, and ' : ''}${last}`;
    const remedy = `Check that its server and a worker run. If its address or password is wrong, correct the config of ${destination} and restart the workers. Until then, a bounced mail counts as delivered.`;
    return fault
      ? { destination, status: 'failed', found, detail: fault, remedy }
      : { destination, status: 'ok', found };
  });

const judgeIndex = ({ fault }: Parts['index']): Verdict =>
  fault === undefined
    ? { status: 'ok', found: 'it answers' }
    : { status: 'failed', found: fault, remedy: 'Sends go on, but search does not. Run "z29c doctor".' };

const judgeIndexLag = (lag: Waiting, now: number): Verdict =>
  lag.count
    ? {
        status: 'failed',
        found: `it is behind the store for ${lag.count} deliveries, by up to ${formatAge(computeAgeMs(lag, now))}`,
        remedy: 'Check that a worker runs, and that the index has room. Or run "z29c reindex".',
      }
    : { status: 'ok', found: 'there is none' };

/** What an installation does not use, such as approvals or mail, gives no finding. */
export function judgeHealth(health: Health, now: number): Finding[] {
  function judge<Name extends Part>(
    name: string,
    part: Name,
    verdicts: (value: Parts[Name]) => Verdict | Verdict[],
  ): Finding[] {
    const value = health[part]?.value as Parts[Name] | undefined;
    return value === undefined
      ? []
      : [verdicts(value)].flat().map((verdict) => ({ name, parts: [part], ...verdict }));
  }
  const approvals = sumApprovals(health);
  const approve =
    'An approver must approve or cancel it. "z29c search --hold approval" and "z29c batches list" show what waits.';
  return [
    ...judge('workers', 'worker', judgeWorker),
    ...judge('store', 'store', judgeStore),
    ...judge('index', 'index', judgeIndex),
    ...judge('index lag', 'indexLag', (lag) => judgeIndexLag(lag, now)),
    ...judge('deliveries', 'deliveries', ({ due }) =>
      judgeWaiting(due, 'under way', LIMITS.dueMs, 'Run "z29c status ID" to see what it waits for.', now),
    ),
    ...judge('blocked', 'deliveries', ({ blocked }) => blocked.map(judgeBlocked)),
    ...judge('reviews', 'deliveries', ({ reviews }) =>
      judgeWaiting(
        reviews,
        'waiting',
        LIMITS.reviewMs,
        'A reviewer must decide. "z29c list --state needs-review" has them.',
        now,
      ),
    ),
    ...(approvals?.count
      ? [
          {
            name: 'approvals',
            parts: ['deliveries', 'batches'] as Part[],
            ...judgeWaiting(approvals, 'waiting', LIMITS.approvalMs, approve, now),
          },
        ]
      : []),
    ...judge('batches', 'batches', judgeBatches),
    ...judge('bounces', 'bounces', judgeBounces),
    ...judge('mailboxes', 'mailboxes', judgeMailboxes),
    ...Object.entries(health).flatMap(([part, { error }]): Finding[] =>
      error === undefined
        ? []
        : [
            {
              name: 'unknown',
              cause: part,
              parts: [],
              status: 'warning',
              found: `${part} cannot be measured`,
              detail: error,
              remedy: 'Mend that cause. Until then, trouble there goes unnoticed.',
            },
          ],
    ),
  ];
}
