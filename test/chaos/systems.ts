// The two systems under test. They answer the same HTTP requests and send to the same destinations.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { DirectoryStore } from '../../store/directory-store';
import { readEvidence } from '../../store/evidence';
import { CLI } from '../support/processes';
import { TOKEN } from './gateways';
import { CONTRACTS, sandboxNameOf } from './plan';

const program = (name) => ['-r', require.resolve('../support/typescript'), require.resolve(name)];

function destination(sandboxUrl, contract) {
  const url = `${sandboxUrl}/${sandboxNameOf(contract)}/documents`;
  const dedupe = { window: '24h' };
  const lookup = { url: `${url}/{effectKey}`, settle: '2s', provesAbsence: true };
  const promises = { keyed: { dedupe }, lookup: { lookup }, both: { dedupe, lookup } }[contract];
  return { type: 'http', url, timeout: '5s', contract: promises };
}

export const SYSTEMS = {
  z29c: {
    title: 'Z29C',
    async setUp(directory, sandboxUrl) {
      const config = {
        store: { type: 'directory', path: 'store' },
        destinations: Object.fromEntries(CONTRACTS.map((name) => [name, destination(sandboxUrl, name)])),
        access: [{ token: TOKEN, subject: 'chaos', name: 'chaos', roles: ['sender', 'reviewer'] }],
      };
      writeFileSync(join(directory, 'z29c.yaml'), JSON.stringify(config));
      return { programs: { worker: [CLI, 'worker'], gateway: [CLI, 'serve'] } };
    },
    /** From the journal, which also shows a review that a late outcome has ended. */
    async reviewOf(directory, workflowId) {
      const evidence = await readEvidence(new DirectoryStore(join(directory, 'store')), workflowId);
      return evidence?.steps[0].journal.find(({ type }) => type === 'review')?.reason.code;
    },
  },
  plain: {
    title: 'plain workflow',
    async setUp(directory, sandboxUrl) {
      const workflowsPath = require.resolve('./plain/workflow');
      const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
      writeFileSync(join(directory, 'bundle.js'), code);
      const programs = { worker: program('./plain/worker'), gateway: program('./plain/gateway') };
      return { programs, env: { SANDBOX_URL: sandboxUrl } };
    },
    reviewOf: async () => undefined,
  },
};
