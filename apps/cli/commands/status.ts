import { DeliveryNotFoundError, isUnanswered } from '../../../client/errors';
import { messageOf } from '../../../protocol/problems';
import type { Status } from '../../../protocol/status';
import { type Context, type Naming, namedId } from '../context';
import { type CliCommand, warn } from '../result';
import { statusText } from '../status-text';

/** From Temporal, and with a config also from the store and the index. */
export async function findStatus(context: Context, workflowId: string): Promise<Status> {
  const ask = async (): Promise<Status | undefined> => {
    if (!context.configIfAny()) throw new DeliveryNotFoundError(workflowId);
    return (await context.finder()).status(workflowId);
  };
  // A host that lacks a config, or the store's secrets, can still show what Temporal has.
  const status = await ask().catch(async (error: unknown) => {
    if (isUnanswered(error)) throw error;
    const copy = await context.client().status(workflowId);
    if (!copy) throw error;
    if (!(error instanceof DeliveryNotFoundError))
      warn(
        `only Temporal was asked, so this is its copy of the status, which may be out of date. ${messageOf(error)}`,
      );
    return copy;
  });
  if (status) return status;
  throw new DeliveryNotFoundError(workflowId, true);
}

export const command: CliCommand<Naming> = {
  configure(declared) {
    declared
      .argument('[id]', 'the workflow ID')
      .option('--subject <subject>', 'with --key, in place of the ID')
      .option('--key <key>', "the command's key");
  },
  async run([id], options, context) {
    const status = await findStatus(context, namedId(id, options));
    return { json: status, text: statusText(status) };
  },
};
