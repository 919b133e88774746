// Holds each way of asking what became of the intents to what the destinations really hold.
import pMap from 'p-map';
import { rowsOf } from '../support/exports';

const EXPORT = '/v1/exports/deliveries.csv';

/** How many of the intents that have arrived an export lacks, which is asked for in the midst of the faults. */
export async function countLeftOut({ gateways, intents }, hasArrived) {
  const arrived = intents.filter(hasArrived);
  const keys = new Set(rowsOf((await gateways.ask(0, EXPORT)).body).map(({ key }) => key));
  return arrived.filter(({ key }) => !keys.has(key)).length;
}

async function search(gateways) {
  const found = [];
  for (let cursor = '', more = true; more; more = cursor !== '') {
    const { body } = await gateways.ask(1, `/v1/deliveries?q=intent&limit=100${cursor}`);
    found.push(...body.deliveries);
    cursor = body.next ? `&cursor=${body.next}` : '';
  }
  return found;
}

/** Once all is quiet: for each way of asking, the intents that it lacks, repeats or gives the wrong state. */
export async function compareAnswers(trial) {
  const { gateways, intents } = trial;
  const stateOf = (intent) => ['not arrived', 'delivered'][trial.effectsOf(intent).length] ?? 'duplicated';
  // A reviewer who had it sent again knows of no first copy, so Z29C says only that there may be one.
  const fits = (intent, { state }) =>
    state === stateOf(intent) || (state === 'delivered' && intent.decision === 'authorize-duplicate');
  const countWrong = (lines, expected = intents) => {
    const byKey = new Map(lines.map((line) => [line.key, line]));
    const wrong = expected.filter((intent) => !fits(intent, byKey.get(intent.key) ?? {}));
    return wrong.length + Math.abs(lines.length - expected.length);
  };

  const statuses = await pMap(
    intents,
    async ({ key }, index) => (await gateways.ask(index % 2, `/v1/operations/${key}`)).body,
    { concurrency: 8 },
  );
  let [inReports, inCounts] = [0, 0];
  for (const name of new Set(intents.flatMap(({ batch }) => batch ?? []))) {
    const rows = intents.filter(({ batch }) => batch === name);
    inReports += countWrong(rowsOf((await gateways.ask(0, `/v1/batches/${name}/report.csv`)).body), rows);
    const { total, counts } = (await gateways.ask(1, `/v1/batches/${name}`)).body;
    const ended = counts.delivered + counts.alreadyRecorded + counts.unsuccessful;
    inCounts += Math.abs(total - rows.length) + Math.abs(ended - rows.length);
  }
  return {
    'wrong in statuses': countWrong(statuses),
    'wrong in a search': countWrong(await search(gateways)),
    'wrong in batch reports': inReports,
    'wrong in batch counts': inCounts,
    'wrong in an export': countWrong(rowsOf((await gateways.ask(0, EXPORT)).body)),
  };
}
