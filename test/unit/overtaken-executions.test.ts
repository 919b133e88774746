// An execution that Temporal has given up on keeps running beside the next one. The simulation found these orders.
import { act } from '../../activities/act';
import { prepare } from '../../activities/prepare';
import { workflowIdOf } from '../../protocol/identity';
import { artifactKey } from '../../store/layout';
import { fallbackRig } from '../support/fallback-rig';

const ARCHIVE = { destination: 'archive' };
const WITHDRAW = { action: { key: 'w', author: 'Ana', action: 'withdraw' }, ticket: 't', resumable: false };

/** Runs `overtake` once, just before the first call of that method whose key fits. */
function before(store, method: 'get' | 'putIfAbsent', fits: RegExp, overtake: () => Promise<unknown>) {
  const original = store[method];
  const fault = { fired: false };
  store[method] = async (key, ...rest) => {
    if (fits.test(key)) {
      store[method] = original;
      fault.fired = true;
      await overtake();
    }
    return original.call(store, key, ...rest);
  };
  return fault;
}

test('an action that another execution has just applied is in the answer, so its run stays open', async () => {
  const rig = fallbackRig();
  const { workflowId } = await rig.start([ARCHIVE]);
  const withdraw = () => act(rig.deps, workflowId, { storeId: 'store', actions: [WITHDRAW] });
  const fault = before(rig.store, 'get', /verdict/, withdraw);
  const { verdicts, reports } = await withdraw();
  expect([fault.fired, verdicts[0].status]).toEqual([true, 'applied']);
  expect(reports[0]).toMatchObject({ view: { withdrawal: { state: 'sending' } }, plan: { inMs: 0 } });
});

describe("a worker whose template refuses the data, while another's makes the document", () => {
  const command = {
    subject: 's',
    key: 'k',
    document: { template: 'letter', data: {} },
    deliveries: [ARCHIVE],
  };
  const RENDERED = { status: 'rendered', bytes: Buffer.from('%PDF'), templateDigest: '', renderer: '' };
  const REFUSED = { status: 'invalid-data', problems: [{ field: 'document.data', message: 'is wrong' }] };
  function setUp() {
    const rig = fallbackRig();
    const refresh = jest.spyOn(rig.deps.runs, 'refresh');
    const prepareWith = (render) => {
      const documents = { inspect: async () => ({ problems: [], warnings: [] }), render };
      const input = { command, startedAt: Date.now() };
      return prepare({ ...rig.deps, documents }, workflowIdOf('s', 'k'), input, false);
    };
    return { rig, refresh, prepareWith };
  }

  test('fails no step once the document is there', async () => {
    const { prepareWith } = setUp();
    const { snapshot } = await prepareWith(async () => {
      await prepareWith(async () => RENDERED);
      return REFUSED;
    });
    expect([snapshot.state, snapshot.steps[0].state]).toEqual(['delivering', 'sending']);
  });

  test('tells the run if it has failed one just then', async () => {
    const { rig, refresh, prepareWith } = setUp();
    const fault = before(rig.store, 'putIfAbsent', /\.send\./, () => prepareWith(async () => RENDERED));
    const { snapshot } = await prepareWith(async () => REFUSED);
    expect([fault.fired, snapshot.state, refresh.mock.calls.length]).toEqual([true, 'failed', 1]);
  });
});

test('a withdrawal that could never be made is rejected, and does not spin', async () => {
  const rig = fallbackRig();
  const { workflowId } = await rig.start([ARCHIVE]);
  await rig.store.delete(artifactKey(workflowId));
  const { verdicts } = await act(rig.deps, workflowId, { storeId: 'store', actions: [WITHDRAW] });
  expect(verdicts).toEqual([{ status: 'rejected', reason: expect.stringContaining('lost the record') }]);
});
