// What a spec holds beside its command.
import { z } from 'zod';
import { parseInput } from '../../../protocol/problems';

const pattern = z.string().transform((source, context) => {
  try {
    return new RegExp(`^(?:${source})$`, 'u');
  } catch {
    context.addIssue({ code: 'custom', message: "must be a regular expression, such as '\\d{5}'" });
    return z.NEVER;
  }
});

const settings = {
  $patterns: z.record(z.string(), pattern).default({}),
  $values: z
    .record(z.string(), z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])))
    .default({}),
  $only: z.record(z.string(), z.array(z.coerce.string()).min(1)).default({}),
  $total: z.string().optional(),
  $locale: z.string().optional(),
  $currency: z.string().optional(),
  $file: z
    .strictObject({ locale: z.string(), encoding: z.string(), sheet: z.string() })
    .partial()
    .default({}),
};

/** The rest is checked as a command, once the cells are in it. */
const outline = z.looseObject(
  { ...settings, document: z.looseObject({ template: z.string().optional() }) },
  {
    error: (issue) =>
      issue.path?.length ? undefined : 'must be a command in YAML, with {column} for each cell',
  },
);

export const parseSettings = (input: unknown): z.output<typeof outline> => parseInput('spec', outline, input);

export const withoutSettings = (spec: object): Record<string, unknown> =>
  Object.fromEntries(Object.entries(spec).filter(([name]) => !Object.hasOwn(settings, name)));
