import { eraseDelivery, eraseSubject } from '../../activities/erasure';
import { DeliveryNotFoundError } from '../../client/errors';
import { loadConfig } from '../../config/config';
import { systemClock } from '../../protocol/clock';
import { checkedId, storeOf, usageError, withClient } from '../context';
import { type CliCommand, EXIT } from '../result';

export const command: CliCommand<{ subject?: string }> = {
  configure(declared) {
    declared
      .argument('[id]', 'the workflow ID')
      .option('--subject <subject>', 'erase all of its settled deliveries, and its uploads');
  },
  async run([id], { subject, config }) {
    if (Boolean(id) === Boolean(subject)) throw usageError('ID', 'give either a workflow ID or --subject');
    const store = await storeOf(loadConfig(config));
    const { erased, open } = await withClient(async (runs) => {
      const eraser = { store, runs, clock: systemClock };
      if (subject) return eraseSubject(eraser, subject);
      const workflowId = checkedId(id);
      const erasure = await eraseDelivery(eraser, workflowId);
      if (erasure === 'not-found') throw new DeliveryNotFoundError(workflowId);
      return { erased: [], open: [], [erasure]: [workflowId] };
    });
    const lines = [`Erased ${erased.length} ${erased.length === 1 ? 'delivery' : 'deliveries'}.`];
    if (open.length)
      lines.push('These are open and were left whole. Cancel or resolve them, then erase again:', ...open);
    return { json: { erased, open }, text: lines.join('\n'), exit: open.length ? EXIT.refused : EXIT.done };
  },
};
