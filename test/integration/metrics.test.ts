import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Registry } from 'prom-client';
import { parse } from 'yaml';
import { Metrics } from '../../apps/gateway/metrics';
import { Z29cClient } from '../../client';
import { addHealthGauges } from '../../delivery/health/gauges';
import { createMetrics } from '../../worker/metrics';
import { ROOT } from '../support/processes';
import { idOf, LETTER, worldTest } from '../support/world';

/** Every counted series that is not zero, by its name and its labels' values. Buckets are left out. */
async function seriesOf(registry: Registry) {
  const samples = (await registry.getMetricsAsJSON())
    .filter(({ type }: any) => type !== 'gauge')
    .flatMap(({ name, values }) =>
      values.map(({ metricName = name, labels, value }: any) => [
        [metricName.replace('z29c_', ''), ...Object.values(labels)].join(' '),
        value,
      ]),
    );
  return Object.fromEntries(samples.filter(([name, value]) => value && !name.includes('_bucket')));
}

worldTest(
  'known scenarios give the exact value of every metric, and nothing is counted twice',
  async (world) => {
    const metrics = new Registry();
    const worker = await world.startWorker({ metrics });
    const heard: string[] = [];
    const client = Z29cClient.fromEnvironment(
      { callTimeoutMs: 30_000, onSubmit: ({ status }) => heard.push(status) },
      world.env,
    );
    const commands: any[] = [];
    const play = async (delivery, until) => {
      const command = world.command(delivery);
      commands.push(command);
      await client.submit(command);
      return world.wait(idOf(command), until);
    };
    const decide = async (status, action, until, fields?) => {
      expect(await world.act(status, action, fields)).toMatchObject({ status: 'applied' });
      return world.wait(status.workflowId, until);
    };

    const [plain, , , attached, waived, late] = await Promise.all([
      play('opaque', 'delivered'),
      play('keyed:lose-reply', 'delivered'),
      play('lookup:lose-reply', 'delivered'),
      play('opaque:lose-reply', 'needs-review'),
      play('opaque:lose-request', 'needs-review'),
      play('brief:lose-reply', 'needs-review'),
      play('opaque:429,429', 'delivered'),
      play('opaque:422', 'failed'),
    ]);
    expect(late.steps[0].reasonCode).toBe('window-expired');
    await decide(attached, 'attach-receipt', 'delivered');
    await decide(waived, 'waive', 'unresolved');
    await decide(plain, 'link-duplicate', ({ steps }) => steps[0].duplicates, {
      reference: 'another',
      evidence: 'Two in the portal',
    });
    await decide(await play('keyed', 'delivered'), 'withdraw', 'withdrawn');

    await client.submit(commands[0]);
    await client.submit(commands[0]);
    await client.submit({ ...commands[0], document: { template: 'letter', data: { ...LETTER, body: '2' } } });
    await client.submit(world.command('opaque', { confirmedAt: '2020-01-01T00:00:00Z' }));
    expect(heard).toEqual([
      ...Array(9).fill('accepted'),
      'already-accepted',
      'already-accepted',
      'key-conflict',
      'key-expired',
    ]);

    const statuses = await Promise.all(commands.map((command) => world.client.status(idOf(command))));
    const secondsToReceipts = (name) =>
      expect.closeTo(
        statuses
          .filter(({ steps }) => steps[0].destination === name && steps[0].receipt)
          .reduce(
            (sum, { recordedAt, steps }) => sum + Date.parse(steps[0].receipt.at) - Date.parse(recordedAt),
            0,
          ) / 1000,
        6,
      );
    const expected = {
      intents_total: 9,
      'steps_settled_total opaque send delivered': 3,
      'steps_settled_total opaque send waived': 1,
      'steps_settled_total opaque send failed': 1,
      'steps_settled_total keyed send delivered': 2,
      'steps_settled_total keyed withdrawal delivered': 1,
      'steps_settled_total lookup send delivered': 1,
      'unknowns_resolved_total keyed send replay': 1,
      'unknowns_resolved_total lookup send lookup': 1,
      'unknowns_resolved_total opaque send review': 2,
      'steps_reviewed_total opaque send': 2,
      'steps_reviewed_total brief send': 1,
      'steps_with_duplicates_total opaque send': 1,
      'expired_windows_total brief send': 1,
      'step_attempts_count opaque send': 5,
      'step_attempts_sum opaque send': 7,
      'step_attempts_count keyed send': 2,
      'step_attempts_sum keyed send': 3,
      'step_attempts_count keyed withdrawal': 1,
      'step_attempts_sum keyed withdrawal': 1,
      'step_attempts_count lookup send': 1,
      'step_attempts_sum lookup send': 1,
      'intent_to_receipt_seconds_count opaque send': 3,
      'intent_to_receipt_seconds_sum opaque send': secondsToReceipts('opaque'),
      'intent_to_receipt_seconds_count keyed send': 2,
      'intent_to_receipt_seconds_sum keyed send': secondsToReceipts('keyed'),
      'intent_to_receipt_seconds_count lookup send': 1,
      'intent_to_receipt_seconds_sum lookup send': secondsToReceipts('lookup'),
    };
    expect(await seriesOf(metrics)).toEqual(expected);

    // A new worker replays every history for a query, and a new run repeats every activity.
    await worker.stop();
    const afterwards = new Registry();
    await world.startWorker({ metrics: afterwards });
    for (const { workflowId, state } of statuses) {
      await world.handle(workflowId).query('status');
      await world.client.refresh(workflowId);
      if (state !== 'needs-review') await world.closed(workflowId);
    }
    expect(await seriesOf(afterwards)).toEqual({});
    expect(await seriesOf(metrics)).toEqual(expected);
    await client.close();
  },
  ({ destinations }) => {
    // Shorter than a whole send, so no repeat is ever safe.
    destinations.brief = { ...destinations.keyed, contract: { dedupe: { window: '1s' } } };
  },
);

worldTest('logs carry the workflow, step and attempt, and nothing of the document', async (world) => {
  await world.startWorker();
  const command = world.command([{ destination: 'opaque', params: { to: 'Private recipient' } }], {
    key: 'Private key',
    document: { template: 'letter', filename: 'Private name', data: { ...LETTER, body: 'Private body' } },
  });
  world.fault(command, 'opaque', { reply: { status: 500, body: 'Private echo' } });
  const status = await world.deliver(command);
  await world.act(status, 'waive', { residualRisk: 'Private risk' });

  const journal = await world.journal(status.workflowId, 'opaque');
  expect(journal.map(({ type }) => type)).toEqual(['claim', 'outcome', 'review', 'decision']);
  expect(world.logs.filter(({ workflowId }) => workflowId)).toMatchObject(
    journal.map(({ type, by }) => ({
      msg: type,
      workflowId: status.workflowId,
      stepId: 'opaque',
      attemptId: by,
    })),
  );
  expect(JSON.stringify(world.logs)).not.toContain('Private');
});

test('the alerts, the dashboard and the manual name only metrics that exist, and the manual names them all', () => {
  const { registry } = new Metrics();
  addHealthGauges(registry, new Map(), async () => ({}));
  createMetrics(registry);
  const namesIn = (text: string) => [...new Set(text.match(/z29c_\w+/g))].sort();
  const known = namesIn(String(registry.getMetricsAsArray().map(({ name }) => name)));
  const read = (file) => readFileSync(join(ROOT, file), 'utf8');
  const rules = parse(read('examples/alerts.yaml')).groups.flatMap((group) => group.rules);
  const queries = JSON.parse(read('deploy/grafana-dashboard.json')).panels.flatMap(({ targets }) => targets);

  for (const { expr } of [...rules, ...queries]) {
    expect(namesIn(expr)).not.toEqual([]);
    expect(known).toEqual(expect.arrayContaining(namesIn(expr.replaceAll('_bucket', ''))));
  }
  expect(namesIn(read('docs/guides/monitoring.md'))).toEqual(known);
});

worldTest(
  'the time to a receipt leaves out an approval, also for the step that follows it',
  async (world) => {
    const metrics = new Registry();
    await world.startWorker({ metrics });
    const confirmedAt = new Date(Date.now() - 3_600_000).toISOString();
    const command = world.command(['keyed', { destination: 'opaque', after: ['keyed'] }], { confirmedAt });
    const held = await world.wait(await world.submit(command), ({ steps }) => steps[0].hold);
    await world.act(held, 'approve');
    const { steps } = await world.wait(held.workflowId, 'delivered');

    const approvedAt = Date.parse(steps[0].approval!.at);
    const series = await seriesOf(metrics);
    for (const { id, heldMs, receipt } of steps) {
      expect(heldMs).toBe(approvedAt - Date.parse(confirmedAt));
      expect(series[`intent_to_receipt_seconds_sum ${id} send`]).toBeCloseTo(
        (Date.parse(receipt!.at) - approvedAt) / 1000,
        6,
      );
    }
  },
  ({ destinations }) => {
    destinations.keyed.approval = 'required';
  },
);
