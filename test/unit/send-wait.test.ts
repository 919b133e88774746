import { join } from 'node:path';
import { command as send } from '../../apps/cli/commands/send';
import { Config } from '../../config/config';
import { parseCommand } from '../../protocol/command';
import { workflowIdOf } from '../../protocol/identity';
import { presentStatus } from '../../protocol/present';
import { firstSnapshot } from '../../protocol/view';
import { folderWith } from '../support/documents';

const command = parseCommand({
  subject: 'acme',
  key: 'k',
  document: { upload: `sha256:${'0'.repeat(64)}` },
  deliveries: [{ destination: 'a' }],
});
const workflowId = workflowIdOf('acme', 'k');
const recorded = presentStatus(workflowId, firstSnapshot(command, Date.now(), 0));
const waited = { ...recorded, state: 'delivered' };

/** `askAgain` answers for the store and the index once the wait is over. */
function sendAndWait(askAgain) {
  const finder = { status: jest.fn(askAgain).mockResolvedValueOnce(recorded) };
  const client = {
    submit: async () => ({ status: 'accepted', workflowId }),
    wait: async () => waited,
    status: askAgain,
  };
  const context: any = {
    configIfAny: () => new Config({}),
    client: () => client,
    finder: async () => finder,
    store() {},
    documents() {},
  };
  const folder = folderWith({ 'command.json': JSON.stringify(command) });
  return send.run([join(folder, 'command.json')], { wait: true }, context);
}

test('the first wait shows what only the index knows, as the status does', async () => {
  const status = { ...waited, document: { title: 'Invoice', number: '7' } };
  expect(await sendAndWait(async () => status)).toEqual({
    json: status,
    text: expect.stringContaining('About: Invoice 7'),
    exit: 0,
  });
});

test.each([
  ['cannot be asked again', () => Promise.reject(new Error('away'))],
  ['has moved on', async () => recorded],
])('what was waited for stands if the delivery %s', async (_, askAgain) => {
  expect(await sendAndWait(askAgain)).toMatchObject({ json: waited, exit: 0 });
});
