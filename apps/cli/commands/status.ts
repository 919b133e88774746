import { type Naming, namedId, statusOf, withClient } from '../context';
import type { CliCommand } from '../result';
import { statusText } from '../status-text';

export const command: CliCommand<Naming> = {
  configure(declared) {
    declared.argument('[id]', 'the workflow ID').option('--subject <subject>').option('--key <key>');
  },
  async run([id], options) {
    const workflowId = namedId(id, options);
    const status = await withClient((client) => statusOf(client, workflowId, options));
    return { json: status, text: statusText(status) };
  },
};
