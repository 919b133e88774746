// The two systems under test. They answer the same HTTP requests and send to the same destinations.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { Z29cClient } from '../../client/client';
import { countRuns } from '../../client/list';
import { DirectoryStore } from '../../store/directory-store';
import { readEvidence } from '../../store/evidence';
import { indexRows, untilIndexed } from '../support/index-rows';
import { CLI, runCli } from '../support/processes';
import { eventually } from '../support/waiting';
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
      return { programs: { worker: [CLI, 'worker'], gateway: [CLI, 'serve'] }, hasIndex: true };
    },
    /** Once every run has closed, the rows that the workers kept are set beside those of a fresh rebuild. */
    async checkIndex(directory, env) {
      const configFile = join(directory, 'z29c.yaml');
      const client = Z29cClient.fromEnvironment({}, env);
      const running = "WorkflowType = 'deliverDocument' AND ExecutionStatus = 'Running'";
      await eventually(async () => !(await countRuns(client.temporal, running))).finally(() =>
        client.close(),
      );
      await untilIndexed(configFile, 600_000);
      const kept = await indexRows(configFile);
      const { code, stderr } = await runCli(['reindex', '--fresh'], { cwd: directory, env });
      if (code) throw new Error(`reindex failed: ${stderr}`);
      const fresh = await indexRows(configFile);
      const ids = [...new Set([...Object.keys(kept), ...Object.keys(fresh)])];
      return {
        'rows in the index': Object.keys(kept).length,
        'rows unlike a fresh reindex': ids.filter((id) => !isDeepStrictEqual(kept[id], fresh[id])).length,
      };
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
