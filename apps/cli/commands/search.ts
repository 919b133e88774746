import { z } from 'zod';
import { label } from '../../../protocol/fields';
import { parseInput } from '../../../protocol/problems';
import { filterFields, periodInOrder } from '../../../protocol/search';
import { addListFlags, findMatching, limitFlag, listResult } from '../listing';
import type { CliCommand } from '../result';

const filterSchema = z
  .object({
    ...filterFields,
    subject: label.optional(),
    attention: z.boolean().optional(),
  })
  .check(periodInOrder);

export const command: CliCommand<{ limit?: string }> = {
  configure(declared) {
    addListFlags(declared)
      .argument(
        '[text...]',
        'a number or part of one, a customer, an address, a file name, a key, an ID or a reference',
      )
      .option('--run <number>', 'with --batch and --subject: only this run of it')
      .option('--from <date>', 'recorded on this day in UTC or later; or give a time with its zone')
      .option('--to <date>', 'recorded on this day or earlier')
      .option('--hold <hold>', 'only those that wait: approval, paused or scheduled')
      .option('--attention', 'only those about which a person has something to do');
  },
  async run(words, options, context) {
    const filter = parseInput('usage', filterSchema, { ...options, q: words.join(' ') });
    return listResult(await findMatching(context, filter, limitFlag(options)), 'No delivery matches.');
  },
};
