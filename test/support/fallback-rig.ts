// The worker's own activities on a store in memory, with no Temporal, and destinations that a test scripts.
import { randomUUID } from 'node:crypto';
import { act } from '../../activities/act';
import { advance } from '../../activities/advance';
import { prepare } from '../../activities/prepare';
import { createIntake } from '../../activities/read-mailbox';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { loadDelivery } from '../../delivery/load';
import { takeReport } from '../../delivery/take-report';
import { findAttention } from '../../protocol/attention';
import { systemClock } from '../../protocol/clock';
import { DAY } from '../../protocol/duration';
import { effectKeyOf, workflowIdOf } from '../../protocol/identity';
import { presentStatus } from '../../protocol/present';
import { writeUpload } from '../../store/uploads';

export const [ANA, BO, CY] = ['ana', 'bo', 'cy'].map((name) => `${name}@example.com`);
export const GONE = '550 5.1.1 No such user';
export const mail = (params: object = {}) => ({ destination: 'mail', params: { to: ANA, ...params } });
export const post = (more: object = {}) => ({ destination: 'post', fallbackFor: 'mail', ...more });
export const REFUSED = { params: { answer: 'refuse' } };
export const ARCHIVE = { destination: 'archive' };

const ANSWERS = {
  refuse: { status: 'no-effect', kind: 'refused', message: 'No' },
  lose: { status: 'unknown', message: 'No reply' },
};
const KNOWN = { storeId: 'store' };

/** A step's `params.answer` is one of `ANSWERS`, or an outcome. The destination `checked` needs approval. */
export function fallbackRig() {
  const store = new MemoryStore();
  const contract = { version: '1', clockSkewMs: 0, reportWaitMs: 0 };
  const rig = {
    store,
    /** The step IDs of all requests that left. */
    sent: [] as string[],
    skippedMs: 0,
    deps: undefined as any,
    start,
  };
  const send = async ({ stepId, params: { answer = { status: 'accepted' } } }: any) => {
    rig.sent.push(stepId);
    return ANSWERS[answer] ?? answer;
  };
  const deps: any = {
    ...KNOWN,
    store,
    clock: { ...systemClock, now: () => Date.now() + rig.skippedMs },
    destinations: {
      get: async (name) => ({
        name,
        endpoint: name,
        fingerprint: name,
        retry: { attempts: 3, initialMs: 1, maxMs: 1 },
        timeoutMs: 60_000,
        needsApproval: name === 'checked',
        contract,
        withdrawal: { contract },
        parseParams: (params) => params,
        redact: String,
        adapter: { send, withdraw: async () => ({ status: 'accepted' }) },
      }),
    },
    runs: { keyWindowMs: async () => 30 * DAY, status() {}, async refresh() {}, deleteRuns() {}, *list() {} },
    log: { info() {}, warn() {} },
    newAttemptId: randomUUID,
  };
  rig.deps = deps;

  /** Records a command, and works on it until nothing is due. */
  async function start(deliveries: any[], { text = '', ...more }: any = {}) {
    const upload = await writeUpload(store, 's', Buffer.from(`%PDF-1.7\n${text}%%EOF`), Date.now());
    const command = { subject: 's', key: randomUUID(), document: { upload }, deliveries, ...more };
    const workflowId = workflowIdOf('s', command.key);
    const load = async () => ({
      ...((await loadDelivery(deps, workflowId, deps.clock.now())) as any),
      workflowId,
    });
    const status = async () => presentStatus(workflowId, (await load()).snapshot);
    const delivery = {
      workflowId,
      load,
      status,
      /** The delivery's state, each step's, and what needs attention. */
      async says(relatives?) {
        const { state, steps } = await status();
        const { next } = findAttention(await status(), relatives) ?? {};
        return [`${state}:`, ...steps.map((step) => step.state), ...(next ? [`→ ${next}`] : [])].join(' ');
      },
      async work() {
        for (;;) {
          const { reports } = await act(deps, workflowId, { ...KNOWN, actions: [] });
          const due = reports.find(({ plan }) => plan.inMs === 0);
          if (!due) return delivery;
          await advance(deps, workflowId, { ...KNOWN, stepId: due.view.id, queued: true });
        }
      },
      /** Stores it, and does no work. */
      async report(step: string, report: object, generation = 1) {
        const listeners: any = { status() {}, index() {}, reopen() {} };
        const { destination } = (await load()).command.deliveries.find(({ id }) => id === step);
        const incoming = {
          status: 'bounced',
          effectKey: effectKeyOf(workflowId, step, generation),
          ...report,
        };
        expect(
          await takeReport(createIntake(deps, destination, listeners), destination, incoming as any),
        ).toBe('recorded');
      },
      async bounce(step = 'mail') {
        await delivery.report(step, {});
        return delivery.work();
      },
      /** Applies it, and does no work. */
      async act(name: string, step?: string, fields: object = {}) {
        const { steps, artifact } = await status();
        const risk = { stepRevision: steps.find(({ id }) => id === step)?.revision, residualRisk: 'Some' };
        const needed = {
          waive: risk,
          'authorize-duplicate': risk,
          approve: { artifactDigest: artifact?.digest },
          dismiss: { reason: 'Phoned' },
        };
        const action = {
          key: randomUUID(),
          author: 'reviewer',
          action: name,
          step,
          ...needed[name],
          ...fields,
        };
        const { verdicts } = await act(deps, workflowId, {
          ...KNOWN,
          actions: [{ action, ticket: 't', resumable: false }],
        });
        expect(verdicts).toMatchObject([{ status: 'applied' }]);
        return verdicts[0];
      },
    };
    expect(await prepare(deps, workflowId, { command, startedAt: deps.clock.now() }, false)).toMatchObject({
      status: 'open',
    });
    return delivery.work();
  }
  return rig;
}
