// MONTH_END_ROWS=20000 runs it at the size of a large billing run, which takes about 25 minutes.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { batchIdOf, effectKeyOf, workflowIdOf } from '../../protocol/identity';
import { sheetForm, specFor } from '../support/batches';
import { createGatewayWorld, TOKENS } from '../support/gateway';
import { freePort } from '../support/ports';
import { CLI } from '../support/processes';
import { collect, eventually, gate } from '../support/waiting';

const ROWS = Number(process.env.MONTH_END_ROWS ?? 450);
const PATIENCE_MS = 120_000 + ROWS * 200;

test(
  `a batch of ${ROWS} is held, approved, paused, has its worker and gateway killed, and is resumed`,
  async () => {
    // `lookup` drops no repeats, so it would show one, and it can settle the sends that the kill cuts off.
    const world = await createGatewayWorld();
    try {
      const port = await freePort();
      async function start() {
        const processes = [
          world.spawn([CLI, 'worker'], { Z29C_LOG_LEVEL: 'info' }),
          world.spawn([CLI, 'serve', '--port', `${port}`]),
        ];
        for (const each of processes) await each.prints('ready');
        for (const { child } of processes) child.stdout.removeAllListeners('data').resume();
        return processes;
      }
      async function call(path, as = 'both', key?, body?): Promise<any> {
        const isJson = body && !(body instanceof FormData);
        const headers = {
          authorization: `Bearer ${TOKENS[as]}`,
          ...(key && { 'idempotency-key': key }),
          ...(isJson && { 'content-type': 'application/json' }),
        };
        return (
          await fetch(`http://127.0.0.1:${port}/v1/batches${path}`, {
            method: key ? 'POST' : 'GET',
            headers,
            body: isJson ? JSON.stringify(body) : body,
          })
        ).json();
      }
      const act = async (as, body) =>
        expect(await call('/run.csv/actions', as, body.action, body)).toEqual({ status: 'applied' });
      const processes = await start();
      const rows = Array.from({ length: ROWS }, (_, row) => `${row},10.50,lookup,`);
      const form = sheetForm('run.csv', ['number,amount,to,fault', ...rows].join('\n'), {
        spec: readFileSync(specFor(world), 'utf8'),
        hold: 'true',
      });
      const { batch } = await call('', 'both', 'upload', form);
      expect(batch).toMatchObject({
        state: 'needs-approval',
        total: ROWS,
        totals: { EUR: (ROWS * 10.5).toFixed(2) },
      });
      await sleep(2000);
      expect(world.sandbox.requests).toEqual([]);

      // From a third of the way on, each send is taken and then gets no reply.
      const replies = gate();
      const stopHolding = world.sandbox.onRequest(({ method }) =>
        method === 'POST' && world.sandbox.requests.length > ROWS / 3 ? { after: replies.pass } : undefined,
      );
      await act('approver', { action: 'approve', digest: batch.digest });
      await replies.reached;
      await act('both', { action: 'pause' });
      await sleep(1000);
      await Promise.all(processes.map((each) => each.kill()));
      stopHolding();
      replies.open();
      const before = world.sandbox.effects().length;
      await eventually(() => world.sandbox.requests.some(({ fault, committed }) => fault && committed));

      await start();
      await eventually(async () => (await call('/run.csv')).counts.delivered === before);
      expect(await call('/run.csv')).toMatchObject({ state: 'paused' });
      expect(world.sandbox.effects()).toHaveLength(before);
      await act('both', { action: 'resume' });
      const workflowId = batchIdOf(world.subject, 'run.csv');
      expect(await world.handle(workflowId).result()).toMatchObject({
        state: 'ended',
        counts: { delivered: ROWS },
      });

      const keys = rows.map((_, row) =>
        effectKeyOf(workflowIdOf(world.subject, `invoice-${row}`), 'step', 1),
      );
      expect(
        world.sandbox
          .effects()
          .map(({ key }) => key)
          .sort(),
      ).toEqual(keys.sort());
      const runs = await eventually(async () => {
        const listed = await collect(world.temporal.workflow.list({ query: `WorkflowId = '${workflowId}'` }));
        return listed.every(({ closeTime }) => closeTime) && listed;
      });
      const events = runs.map(({ historyLength }) => historyLength);
      console.log(`${ROWS} rows; ${before} sent before the kill; events in each run of the batch: ${events}`);
      expect(Math.max(...events)).toBeLessThan(2100);
      expect(events.reduce((sum, count) => sum + count)).toBeLessThan(250 + ROWS / 4);
    } finally {
      await world.close();
    }
  },
  PATIENCE_MS,
);
