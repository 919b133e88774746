import type { Z29cClient } from '../../../client/client';
import { isNamed } from '../../../client/errors';
import type { ListFilter } from '../../../client/list';
import { isInvalidInput, messageOf } from '../../../protocol/problems';
import type { Status } from '../../../protocol/status';
import { configIfAny, usingFinder, withClient } from '../context';
import { addListFlags, limitOf, listResult, take, warnOfGaps } from '../listing';
import { type CliCommand, oneLine, printable } from '../result';

export const command: CliCommand<ListFilter & { limit?: string }> = {
  configure: addListFlags,
  async run(_, options) {
    const { subject, state, destination, batch } = options;
    const [filter, limit] = [{ subject, state, destination, batch }, limitOf(options)];
    const withIndex = async (client: Z29cClient): Promise<Status[] | undefined> => {
      const config = configIfAny(options);
      return (
        config &&
        usingFinder(config, client, async (finder) => {
          const { statuses, isWhole } = await finder.matching(filter);
          if (!isWhole) warnOfGaps();
          return take(statuses, limit);
        })
      );
    };
    const rows = await withClient(async (client) => {
      // A host that lacks the store's secrets, or whose index is away, can still list what Temporal has.
      const found = await withIndex(client).catch((error: unknown) => {
        if (!isInvalidInput(error) && !isNamed(error, 'IndexUnavailableError')) throw error;
        const cause = printable(oneLine(messageOf(error)));
        process.stderr.write(
          `Warning: only Temporal was asked, so deliveries may be missing here. ${cause}\n`,
        );
      });
      return found ?? take(client.list(filter), limit);
    });
    return listResult(rows, 'No deliveries.');
  },
};
