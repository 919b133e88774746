// Every state in which a delivery can wait across a deploy, and each way in which one ends.
import { eventually } from '../support/waiting';
import { LETTER, type World } from '../support/world';

/** The recorder holds the render of a letter with this title, and a request with this parameter. */
export const HELD = 'held';

const stepIs = (state: string, reasonCode?: string) => (status) =>
  status.steps[0].state === state && (!reasonCode || status.steps[0].reasonCode === reasonCode);

/** `reach` brings the command's delivery to its state. `shows` is its first step's state as the store has it. */
interface Scenario {
  deliveries: Parameters<World['command']>[0];
  more?: object;
  reach(world: World, workflowId: string): Promise<unknown>;
  shows?: string;
}

const waitsFor = (until) => (world: World, workflowId: string) => world.wait(workflowId, until);

const reviewed =
  (action: string, until: string): Scenario['reach'] =>
  async (world, workflowId) => {
    await world.act(await world.wait(workflowId, 'needs-review'), action);
    await world.wait(workflowId, until);
  };

const hasScheduled =
  (activities: number): Scenario['reach'] =>
  (world, workflowId) =>
    eventually(async () => {
      const { events } = await world.temporal.workflow.getHandle(workflowId).fetchHistory();
      return events!.filter((event) => event.activityTaskScheduledEventAttributes).length >= activities;
    });

const letter = (template: string, title: string) => ({ document: { template, data: { ...LETTER, title } } });

export const SCENARIOS: Record<string, Scenario> = {
  preparing: { deliveries: 'keyed', more: letter('letter', HELD), reach: hasScheduled(1) },
  'preparation-stopped': {
    deliveries: 'keyed',
    more: letter('missing', 'Notice'),
    reach: waitsFor('blocked'),
  },
  'store-failing': { deliveries: 'keyed', reach: waitsFor('blocked') },
  sending: {
    deliveries: [{ destination: 'one-at-a-time', params: { hold: HELD } }],
    reach: (world, workflowId) => eventually(() => world.effects(workflowId, 'one-at-a-time').length),
    shows: 'sending',
  },
  queued: { deliveries: 'one-at-a-time', reach: hasScheduled(2), shows: 'sending' },
  'backing-off': {
    deliveries: 'patient-keyed:429',
    reach: waitsFor(stepIs('waiting', 'backoff')),
    shows: 'waiting',
  },
  'before-a-replay': {
    deliveries: 'patient-keyed:lose-reply',
    reach: waitsFor(stepIs('checking', 'replaying')),
    shows: 'checking',
  },
  'before-a-look-up': {
    deliveries: 'patient-lookup:lose-request',
    reach: waitsFor((status) => stepIs('checking')(status) && status.steps[0].revision === 4),
    shows: 'checking',
  },
  blocked: { deliveries: 'patient-keyed:401', reach: waitsFor('blocked'), shows: 'blocked' },
  'held-for-approval': {
    deliveries: 'keyed',
    more: { approval: true },
    reach: waitsFor(({ steps }) => steps[0].hold === 'approval'),
    shows: 'waiting',
  },
  scheduled: {
    deliveries: 'keyed',
    more: { notBefore: '2999-01-01T00:00:00Z' },
    reach: waitsFor(({ steps }) => steps[0].hold === 'scheduled'),
    shows: 'waiting',
  },
  'approved-and-scheduled': {
    deliveries: 'keyed',
    more: { approval: true, notBefore: '2999-01-01T00:00:00Z' },
    async reach(world, workflowId) {
      await world.act(await world.wait(workflowId, ({ steps }) => steps[0].hold === 'approval'), 'approve');
      await world.wait(workflowId, ({ steps }) => steps[0].hold === 'scheduled');
    },
    shows: 'waiting',
  },
  'in-review-with-a-dependant': {
    deliveries: ['opaque:lose-reply', { destination: 'keyed', after: ['opaque'] }],
    more: { deadline: '2999-01-01T00:00:00Z' },
    reach: waitsFor('needs-review'),
    shows: 'outcome-unknown',
  },
  'in-review-after-signals': {
    deliveries: 'opaque:lose-reply',
    async reach(world, workflowId) {
      const status = await world.wait(workflowId, 'needs-review');
      await world.temporal.workflow.getHandle(workflowId).signal('act', 'not an action');
      await world.client.refresh(workflowId);
      await world.act(status, 'cancel');
    },
    shows: 'outcome-unknown',
  },
  'resumed-after-termination': {
    deliveries: 'opaque:lose-reply',
    async reach(world, workflowId) {
      const status = await world.wait(workflowId, 'needs-review');
      await world.temporal.workflow.getHandle(workflowId).terminate();
      await world.act(status, 'resume');
      await world.wait(workflowId, 'needs-review');
    },
    shows: 'outcome-unknown',
  },
  'withdrawal-in-review': {
    deliveries: 'lookup',
    async reach(world, workflowId) {
      const status = await world.wait(workflowId, 'delivered');
      const end = world.sandbox.onRequest(({ method }) =>
        method === 'DELETE' ? { reply: 'lose' } : undefined,
      );
      await world.act(status, 'withdraw');
      await world.wait(workflowId, 'needs-review');
      end();
    },
    shows: 'delivered',
  },
  delivered: {
    deliveries: ['keyed:lose-reply', 'lookup:lose-reply', 'opaque'],
    reach: waitsFor('delivered'),
    shows: 'delivered',
  },
  'receipt-attached': {
    deliveries: 'opaque:lose-reply',
    reach: reviewed('attach-receipt', 'delivered'),
    shows: 'delivered',
  },
  'duplicate-authorised': {
    deliveries: 'opaque:lose-reply',
    async reach(world, workflowId) {
      await world.act(await world.wait(workflowId, 'needs-review'), 'authorize-duplicate');
      await world.wait(workflowId, ({ state, steps }) => state === 'needs-review' && steps[0].attempts === 2);
    },
    shows: 'outcome-unknown',
  },
  'fallback-in-review': {
    deliveries: [
      'keyed:422',
      { destination: 'opaque', params: { fault: 'lose-reply' }, fallbackFor: 'keyed' },
    ],
    reach: waitsFor('needs-review'),
    shows: 'failed',
  },
  waived: { deliveries: 'opaque:lose-reply', reach: reviewed('waive', 'unresolved'), shows: 'waived' },
  failed: { deliveries: 'opaque:422', reach: waitsFor('failed'), shows: 'failed' },
  'cancelled-in-temporal': {
    deliveries: 'patient-keyed:429',
    async reach(world, workflowId) {
      await world.wait(workflowId, stepIs('waiting', 'backoff'));
      await world.temporal.workflow.getHandle(workflowId).cancel();
      await world.wait(workflowId, 'cancelled');
    },
    shows: 'cancelled',
  },
};
