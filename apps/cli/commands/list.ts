import { isNamed } from '../../../client/errors';
import type { ListFilter } from '../../../client/list';
import { isInvalidInput, messageOf } from '../../../protocol/problems';
import type { Status } from '../../../protocol/status';
import { addListFlags, findMatching, limitFlag, listResult, take } from '../listing';
import { type CliCommand, warn } from '../result';

export const command: CliCommand<ListFilter & { limit?: string }> = {
  configure: addListFlags,
  async run(_, options, context) {
    const { subject, state, destination, batch } = options;
    const [filter, limit] = [{ subject, state, destination, batch }, limitFlag(options)];
    const client = context.client();
    let found: Status[] | undefined;
    try {
      if (context.configIfAny()) found = await findMatching(context, filter, limit);
    } catch (error) {
      // A host that lacks the store's secrets, or whose index is away, can still list what Temporal has.
      if (!isInvalidInput(error) && !isNamed(error, 'IndexUnavailableError')) throw error;
      warn(`only Temporal was asked, so deliveries may be missing here. ${messageOf(error)}`);
    }
    return listResult(found ?? (await take(client.list(filter), limit)), 'No deliveries.');
  },
};
