import { join } from 'node:path';
import { eventually, gate } from './waiting';
import type { World } from './world';

export const CRASH_POINTS = [
  'claim committed',
  'request written',
  'destination accepted',
  'reply read',
  'outcome committed',
  'activity completed',
] as const;

const CONTRACTS = ['keyed', 'both', 'lookup', 'opaque'];

function expected(point: string, contract: string) {
  if (point === 'outcome committed' || point === 'activity completed') {
    return { state: 'delivered', via: 'response', effects: 1, requests: 1 };
  }
  const sent = point === 'claim committed' ? 0 : 1;
  if (contract === 'keyed' || contract === 'both')
    return { state: 'delivered', via: 'replay', effects: 1, requests: sent + 1 };
  if (contract === 'lookup' && sent) return { state: 'delivered', via: 'lookup', effects: 1, requests: 1 };
  // A claim with no outcome may be a frozen worker's, so even a look-up that finds nothing cannot clear it.
  return { state: 'needs-review', via: undefined, effects: sent, requests: sent };
}

/**
 * Brings a delivery under each contract to `point`, kills the worker with SIGKILL, starts another, and checks
 * what the sandbox holds. `first` and `second` add to the two workers' environments.
 */
export async function crashAndRecover(
  world: World,
  point: (typeof CRASH_POINTS)[number],
  { first = {}, second = {} } = {},
) {
  const destination = gate();
  let heldThere = 0;
  const hold = () => {
    heldThere++;
    return destination.pass();
  };
  const faults = { 'request written': { before: hold }, 'destination accepted': { after: hold } };
  world.sandbox.onRequest(({ method, nth }) => (method === 'POST' && nth === 1 ? faults[point] : undefined));

  const victim = world.spawn([join(__dirname, 'holding-worker.js')], { ...first, HOLD_AT: point });
  await victim.prints('worker ready');
  const ids = await Promise.all(CONTRACTS.map((contract) => world.submit(world.command(contract))));
  await eventually(
    () => heldThere + (victim.output.stdout.match(/^held$/gm)?.length ?? 0) >= CONTRACTS.length,
  );
  const committed = point === 'claim committed' || point === 'request written' ? 0 : CONTRACTS.length;
  expect(world.sandbox.effects()).toHaveLength(committed);
  expect((await victim.kill()).signal).toBe('SIGKILL');
  destination.open();

  await world.spawnWorker(second);
  for (const [index, contract] of CONTRACTS.entries()) {
    const { workflowId, state, steps } = await world.wait(ids[index]);
    expect({
      contract,
      state,
      via: steps[0].receipt?.via,
      effects: world.effects(workflowId, contract).length,
      requests: world.requests(workflowId, contract).length,
    }).toEqual({ contract, ...expected(point, contract) });
  }
  return ids;
}
