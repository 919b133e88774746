import { type Eraser, eraseDelivery, eraseSubject } from '../../../activities/erasure';
import type { Z29cClient } from '../../../client/client';
import { DeliveryNotFoundError, isUnanswered, TemporalBusyError } from '../../../client/errors';
import { systemClock } from '../../../protocol/clock';
import { uploadsOf } from '../../../protocol/files';
import { readIntent } from '../../../store/records';
import { readUpload } from '../../../store/uploads';
import { checkedId, usageError } from '../context';
import { type CliCommand, EXIT, lines } from '../result';

interface Erased {
  erased: string[];
  open: string[];
  uploadKept?: true;
}

async function eraseOne(eraser: Eraser, workflowId: string): Promise<Erased> {
  const { command } = (await readIntent(eraser.store, workflowId)) ?? {};
  const erasure = await eraseDelivery(eraser, workflowId);
  if (erasure === 'not-found') throw new DeliveryNotFoundError(workflowId, true);
  if (erasure === 'open') return { erased: [], open: [workflowId] };
  const uploads = command
    ? uploadsOf(command).map((digest) => readUpload(eraser.store, command.subject, digest))
    : [];
  const kept = (await Promise.all(uploads)).some(Boolean);
  return { erased: [workflowId], open: [], ...(kept && { uploadKept: true }) };
}

/** The SDK repeats a call that Temporal limits until its time is up, and then it looks like an outage. */
async function explainLimit(client: Z29cClient, error: unknown): Promise<never> {
  const answers =
    isUnanswered(error) &&
    (await client.keyWindowMs().then(
      () => true,
      () => false,
    ));
  throw answers ? new TemporalBusyError(error) : error;
}

export const command: CliCommand<{ subject?: string }> = {
  configure(declared) {
    declared
      .argument('[id]', 'the workflow ID')
      .option('--subject <subject>', 'erase all of its settled deliveries, and its uploads');
  },
  async run([id], { subject }, context) {
    if (Boolean(id) === Boolean(subject)) throw usageError('ID', 'give either a workflow ID or --subject');
    const [finder, runs] = [await context.finder(), context.client()];
    const eraser = { store: finder.store, runs, clock: systemClock, search: finder.index && finder.indexed };
    const erasing: Promise<Erased> = subject
      ? eraseSubject(eraser, subject)
      : eraseOne(eraser, checkedId(id));
    const { erased, open, uploadKept } = await erasing.catch((error: unknown) => explainLimit(runs, error));
    const text = lines(
      `Erased ${erased.length} ${erased.length === 1 ? 'delivery' : 'deliveries'}.`,
      uploadKept && 'An upload of it stays, since another delivery may need it. It expires within a week.',
      open.length &&
        'These are open, or an open copy still needs them, and were left whole. Cancel or resolve what is open, then erase again:',
      open.join('\n'),
    );
    return { json: { erased, open, uploadKept }, text, exit: open.length ? EXIT.refused : EXIT.done };
  },
};
