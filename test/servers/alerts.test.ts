import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Registry } from 'prom-client';
import { stringify } from 'yaml';
import { judgeHealth } from '../../delivery/health/findings';
import { addHealthGauges } from '../../delivery/health/gauges';
import type { Health } from '../../delivery/health/health';
import { HOUR } from '../../protocol/duration';
import { ROOT } from '../support/processes';
import { FAULTS, openInstallation } from './night-faults';
import { ALERTS, prometheusProgram, readAlerts } from './prometheus';
import { serverDirectory } from './server';

const promtool = (...args: string[]) => {
  const { status, stdout, stderr } = spawnSync(prometheusProgram('promtool'), args, { encoding: 'utf8' });
  return status === 0 || stdout + stderr;
};

const NOBODY = { count: 0 };
const waiting = (hours: number) => ({ count: 1, since: Date.now() - hours * HOUR, oldest: 'one' });
const deliveries = (more: object = {}) => ({
  deliveries: {
    value: { due: NOBODY, approvals: NOBODY, reviews: NOBODY, blocked: [], changes: [], ...more },
  },
});
const batches = (more: object = {}) => ({
  batches: { value: { sending: 0, approvals: NOBODY, stalled: [], ...more } },
});
const blocked = (cause: string) =>
  deliveries({ blocked: [{ destination: 'mail', cause, steps: 1, example: { workflowId: 'one' } }] });
const bounces = (steps: number, share: number) => ({
  bounces: { value: new Map([['mail', { steps, share, commonestCause: 'no-mailbox' }]]) },
});

const SOUND: Health = {
  worker: { value: true },
  store: { value: {} },
  index: { value: {} },
  indexLag: { value: NOBODY },
  mailboxes: { value: [{ destination: 'mail', lastGoodAt: Date.now() }] },
  ...deliveries(),
  ...batches(),
  ...bounces(0, 0),
};

/** Each limit from both sides. */
const cases = (): [change: Health, alert?: string][] => [
  [{}],
  [{ worker: { value: false } }, 'Z29cNoWorker'],
  [{ store: { value: { fault: 'ENOSPC' } } }, 'Z29cStoreNotWritable'],
  [blocked('credentials'), 'Z29cDestinationBlocked'],
  [blocked('template-error'), 'Z29cDeliveriesBlocked'],
  [{ mailboxes: { value: [{ destination: 'mail', fault: 'No' }] } }, 'Z29cMailboxNotRead'],
  [{ mailboxes: { value: [{ destination: 'mail', isPaused: true, lastGoodAt: 1 }] } }],
  [deliveries({ due: waiting(0.98), reviews: waiting(3.98), approvals: waiting(23.98) })],
  [deliveries({ due: waiting(1.01) }), 'Z29cDeliveryIsOld'],
  [deliveries({ reviews: waiting(4.01) }), 'Z29cReviewIsOld'],
  [deliveries({ approvals: waiting(24.01) }), 'Z29cApprovalIsOld'],
  [batches({ approvals: waiting(24.01) }), 'Z29cApprovalIsOld'],
  [batches({ stalled: [{ cause: 'idle' }] }), 'Z29cBatchStalled'],
  [bounces(4, 1)],
  [bounces(500, 0.05)],
  [bounces(5, 0.051), 'Z29cManyBounces'],
  [{ index: { value: { fault: 'Away' } } }, 'Z29cIndexAway'],
  [{ indexLag: { value: waiting(0.001) } }, 'Z29cIndexBehind'],
  [{ deliveries: { error: 'Temporal is away' } }, 'Z29cHealthUnknown'],
];

test('promtool accepts the alerts, and each fires exactly when doctor and the log have a trouble', async () => {
  expect(promtool('check', 'rules', ALERTS)).toBe(true);
  const all = cases();
  const scrapes: [text: string, alert?: string][] = [];
  for (const [change, alert] of all) {
    const health = { ...SOUND, ...change };
    expect([alert, judgeHealth(health, Date.now()).filter(({ status }) => status !== 'ok').length]).toEqual([
      alert,
      alert ? 1 : 0,
    ]);
    const registry = new Registry();
    addHealthGauges(registry, new Map(), async () => health);
    scrapes.push([await registry.metrics(), alert]);
  }
  const toSeries = (text: string) =>
    [...text.matchAll(/^(z29c\S+) (\S+)$/gm)].map(([, series, value]) => ({
      series,
      values: `${value}+0x30`,
    }));
  const counter = (series: string, step = 1) => ({ series, values: `0+${step}x30` });
  const inputs = [
    ...scrapes.map(([text, alert]) => [toSeries(text), alert] as const),
    [[], 'Z29cNoWorker'] as const,
    ...Object.entries({
      Z29cDuplicate: [counter('z29c_steps_with_duplicates_total{destination="mail"}')],
      Z29cManyReviews: [counter('z29c_steps_reviewed_total'), counter('z29c_intents_total', 50)],
      Z29cWindowExpired: [counter('z29c_expired_windows_total{destination="mail"}')],
      Z29cKeyMisuse: [counter('z29c_submissions_total{result="key-conflict"}')],
    }).map(([alert, series]) => [[...toSeries(scrapes[0][0]), ...series], alert] as const),
  ];
  const names = readAlerts().groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));
  expect(new Set(inputs.flatMap(([, alert]) => alert ?? []))).toEqual(new Set(names));

  const tests = inputs.map(([input_series, alert]) => ({
    interval: '1m',
    input_series,
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '20m',
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
  }));
  const file = join(serverDirectory('promtool'), 'tests.yaml');
  writeFileSync(file, stringify({ rule_files: [ALERTS], tests }, { aliasDuplicateObjects: false }));
  expect(promtool('test', 'rules', file)).toBe(true);
});

test('with each of four faults in turn, an alert fires in Prometheus and doctor names the cause and the remedy', async () => {
  const installation = await openInstallation({ impatient: true });
  try {
    expect(await installation.doctor()).toMatchObject({ ok: true });
    for (const play of Object.values(FAULTS)) await play(installation);
    await installation.isQuiet();

    const { world, prometheus } = installation;
    expect(JSON.stringify(await prometheus.query('{job="z29c"}'))).not.toContain(world.subject);
    const { panels } = JSON.parse(readFileSync(join(ROOT, 'deploy', 'grafana-dashboard.json'), 'utf8'));
    const empty: string[] = [];
    for (const { expr } of panels.flatMap(({ targets }) => targets)) {
      const results = await prometheus.query(
        `last_over_time((${expr.replaceAll('$__rate_interval', '1m')})[10m:2s])`,
      );
      if (!results.length) empty.push(expr);
    }
    // No reply was lost here.
    expect(empty).toEqual([expect.stringContaining('z29c_unknowns_resolved_total')]);
  } finally {
    await installation.close();
  }
});
