// An installation's health as metrics. A figure that cannot be known is left out, since a zero would say that all is well.
import { Gauge, type Registry } from 'prom-client';
import { SECOND } from '../../protocol/duration';
import { STALL_CAUSES } from './batches';
import { computeAgeMs, sumApprovals } from './findings';
import type { Health } from './health';
import type { HealthSources, Waiting } from './sources';

type Sample = [value: number, ...labels: string[]];

interface Definition {
  name: string;
  help: string;
  labelNames?: string[];
  /** Nothing while it cannot be known. */
  read(health: Health): number | Sample[] | undefined;
}

const measureAge = (waiting: Waiting | undefined): number | undefined =>
  waiting && computeAgeMs(waiting, Date.now()) / SECOND;
const isSound = (part: { fault?: string } | undefined): number | undefined =>
  part && Number(part.fault === undefined);

const define = (configured: HealthSources['configured']): Definition[] => [
  {
    name: 'z29c_health_known',
    help: '1 if this part of the health could be measured. With 0, its metrics are missing.',
    labelNames: ['part'],
    read: (health) => Object.entries(health).map(([part, { error }]) => [Number(error === undefined), part]),
  },
  {
    name: 'z29c_worker_answers',
    help: '1 while some worker answers.',
    read: ({ worker }) => (worker?.value === undefined ? undefined : Number(worker.value)),
  },
  {
    name: 'z29c_store_writable',
    help: '1 while the store takes writes from this process.',
    read: ({ store }) => isSound(store?.value),
  },
  {
    name: 'z29c_blocked_steps',
    help: 'Steps that are blocked or interrupted. A cause that has none is left out.',
    labelNames: ['destination', 'cause'],
    read: ({ deliveries }) =>
      deliveries?.value?.blocked.map(({ steps, destination, cause }) => [steps, destination, cause]),
  },
  {
    name: 'z29c_open_deliveries',
    help: 'Open deliveries that no schedule, pause, approval or review keeps.',
    read: ({ deliveries }) => deliveries?.value?.due.count,
  },
  {
    name: 'z29c_oldest_delivery_age_seconds',
    help: 'How long the oldest of those has been free to go.',
    read: ({ deliveries }) => measureAge(deliveries?.value?.due),
  },
  {
    name: 'z29c_open_reviews',
    help: 'Deliveries that wait for a reviewer.',
    read: ({ deliveries }) => deliveries?.value?.reviews.count,
  },
  {
    name: 'z29c_oldest_review_age_seconds',
    help: 'How long the oldest open review has waited.',
    read: ({ deliveries }) => measureAge(deliveries?.value?.reviews),
  },
  {
    name: 'z29c_open_approvals',
    help: "Deliveries and batches' runs that wait for approval.",
    read: (health) => sumApprovals(health)?.count,
  },
  {
    name: 'z29c_oldest_approval_age_seconds',
    help: 'How long the oldest has waited for nothing but its approval.',
    read: (health) => measureAge(sumApprovals(health)),
  },
  {
    name: 'z29c_stalled_batches',
    help: 'Batches whose rows should be going, and are not.',
    labelNames: ['cause'],
    read: ({ batches }) => {
      const stalled = batches?.value?.stalled;
      return (
        stalled && STALL_CAUSES.map((cause) => [stalled.filter((each) => each.cause === cause).length, cause])
      );
    },
  },
  ...(
    [
      ['z29c_recent_bounces', "Steps that bounced, of the last day's deliveries.", 'steps'],
      ['z29c_recent_bounce_ratio', "Their share of that day's deliveries to the destination.", 'share'],
    ] as const
  ).map(
    ([name, help, field]): Definition => ({
      name,
      help,
      labelNames: ['destination'],
      read: ({ bounces: { value } = {} }) =>
        value &&
        [
          ...new Set([
            ...[...configured].flatMap(([each, { takesReports }]) => (takesReports ? each : [])),
            ...value.keys(),
          ]),
        ].map((each) => [value.get(each)?.[field] ?? 0, each]),
    }),
  ),
  {
    name: 'z29c_mailbox_ok',
    help: "0 while a mailbox's readings fail or are overdue.",
    labelNames: ['destination'],
    read: ({ mailboxes }) => mailboxes?.value?.map(({ destination, fault }) => [Number(!fault), destination]),
  },
  {
    name: 'z29c_mailbox_last_read_timestamp_seconds',
    help: 'When a mailbox was last read to its end. Missing if Temporal knows of no such reading.',
    labelNames: ['destination'],
    read: ({ mailboxes }) =>
      mailboxes?.value?.flatMap(({ destination, lastGoodAt }): Sample[] =>
        lastGoodAt ? [[lastGoodAt / SECOND, destination]] : [],
      ),
  },
  {
    name: 'z29c_index_ready',
    help: '1 while the index answers and has the whole store.',
    read: ({ index }) => isSound(index?.value),
  },
  {
    name: 'z29c_index_lag_seconds',
    help: 'The age of the oldest change that the index should have, and lacks.',
    read: ({ indexLag }) => measureAge(indexLag?.value),
  },
];

export function addHealthGauges(
  registry: Registry,
  configured: HealthSources['configured'],
  readHealth: () => Promise<Health>,
): void {
  for (const { read, labelNames = [], ...about } of define(configured)) {
    new Gauge({
      ...about,
      labelNames,
      registers: [registry],
      async collect() {
        const samples = read(await readHealth()) ?? [];
        this.reset();
        // Resetting a gauge with no labels leaves it at zero.
        if (!labelNames.length) this.remove();
        if (typeof samples === 'number') this.set(samples);
        else for (const [value, ...labels] of samples) this.labels(...labels).set(value);
      },
    });
  }
}
