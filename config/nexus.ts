import { z } from 'zod';
import { label } from '../protocol/fields';
import type { Config } from './config';

const entry = z.strictObject({
  /** An endpoint may be named after it, so it keeps to the characters that Temporal allows there. */
  taskQueue: z
    .string()
    .max(200)
    .regex(/^[a-z][a-z\d-]*[a-z\d]$/i, 'must be letters, digits and hyphens, such as z29c-billing')
    .describe('The task queue that a Nexus endpoint leads to, in letters, digits and hyphens.'),
  subject: label
    .transform((subject) => subject.normalize('NFC'))
    .describe('Whoever may call that endpoint sends as this subject.'),
});
/** Whoever may call an endpoint that leads to the task queue sends as the subject. */
export type NexusEntry = z.output<typeof entry>;

export const nexusSettings = z
  .array(entry, { error: 'must be a list of { taskQueue, subject }' })
  .refine(
    (all) => new Set(all.map(({ taskQueue }) => taskQueue)).size === all.length,
    'names a task queue twice; give each entry its own',
  )
  .default([]);

export const readNexusEntries = (config: Config): NexusEntry[] => config.read(['nexus'], nexusSettings);
