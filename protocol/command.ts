import { z } from 'zod';
import { attachmentSchema, documentSchema, filename } from './document';
import { formatDuration, positiveDuration } from './duration';
import { instant, jsonObject, label, name, workflowId } from './fields';
import {
  fieldOfFile,
  filesOf,
  MAX_ATTACHMENTS,
  positionOfFile,
  sharedNameProblems,
  withoutVersionedBytes,
} from './files';
import { digestOfJson, workflowIdOf } from './identity';
import { type Json, normaliseJson } from './json';
import { firstProblems, InvalidInputError, type Problem, parseInput } from './problems';
import { orderProblems } from './step-order';

/** Each delivery takes room in the memo, which Temporal copies into every list row. */
export const MAX_DELIVERIES = 20;
/** A relay usually gives up on a mail after five days. */
const FALLBACK_WITHIN = '7d';
const TOO_MANY_ATTACHMENTS = `must hold at most ${MAX_ATTACHMENTS} files; put some into a ZIP file`;

export const deliverySchema = z.strictObject({
  id: name.optional(),
  destination: name,
  after: z.array(name).optional(),
  params: jsonObject.optional(),
  files: z
    .array(filename)
    .min(1, 'must name at least one file; leave it out for the default')
    .optional()
    .describe('By default a mail sends every file, and any other step the document.'),
  fallbackFor: name
    .optional()
    .describe('The ID of the step that it stands in for. It goes only if that provably does not arrive.'),
  fallbackWithin: positiveDuration
    .transform(formatDuration)
    .optional()
    .describe(`For how long after that step's send a bounce releases it. By default ${FALLBACK_WITHIN}.`),
});

export const commandSchema = z.strictObject({
  subject: label,
  key: label,
  confirmedAt: instant.optional(),
  document: documentSchema,
  attachments: z.array(attachmentSchema).max(MAX_ATTACHMENTS, TOO_MANY_ATTACHMENTS).optional(),
  deliveries: z
    .array(deliverySchema)
    .min(1, 'must name at least one destination')
    .max(MAX_DELIVERIES, `must hold at most ${MAX_DELIVERIES} deliveries; split them over several commands`),
  metadata: z.looseObject({ batch: label.optional() }).optional(),
  corrects: workflowId.optional(),
  deadline: instant.optional(),
  notBefore: instant.optional(),
  approval: z.boolean().optional(),
});

/** A command as a caller writes it. */
export type CommandInput = z.input<typeof commandSchema>;
type Step = z.output<typeof deliverySchema>;
export type Delivery = Step & Required<Pick<Step, 'id' | 'after' | 'params'>>;
/** A command with its defaults filled in, its text in NFC and its instants in UTC. */
export type Command = Omit<z.output<typeof commandSchema>, 'deliveries' | 'approval'> & {
  deliveries: Delivery[];
  approval?: true;
};

const utc = (time: string): string => new Date(time).toISOString();

/** A name may be repeated in these lists, so the schema cannot limit their length, and would report on every item. */
const STEP_LISTS = [
  ['after', MAX_DELIVERIES, 'deliveries'],
  ['files', MAX_ATTACHMENTS + 1, 'files'],
] as const;

function withShortLists(command: Json): Json {
  const { deliveries } = (command ?? {}) as { deliveries?: unknown };
  for (const [index, delivery] of (Array.isArray(deliveries) ? deliveries : []).entries()) {
    for (const [list, limit, what] of STEP_LISTS) {
      if (!Array.isArray(delivery?.[list]) || delivery[list].length <= limit) continue;
      delivery[list] = [...new Set(delivery[list])];
      if (delivery[list].length <= limit) continue;
      const message = `names more ${what} than a command can hold; name only its own`;
      throw new InvalidInputError('command', [{ field: `deliveries[${index}].${list}`, message }]);
    }
  }
  return command;
}

/** Throws an `InvalidInputError` that names each field and its remedy. */
export function parseCommand(input: unknown): Command {
  const { approval, attachments, ...parsed } = parseInput(
    'command',
    commandSchema,
    withShortLists(normaliseJson('command', input)),
  );
  const deliveries = parsed.deliveries.map(
    ({ id, destination, after = [], params = {}, files, ...fallback }) => ({
      id: id ?? destination,
      destination,
      after: [...new Set(after)].sort(),
      params,
      ...(files && { files: [...new Set(files)] }),
      ...(fallback.fallbackFor && { fallbackWithin: FALLBACK_WITHIN }),
      ...fallback,
    }),
  );
  const problems = [...orderProblems(deliveries), ...fileProblems({ ...parsed, attachments, deliveries })];
  if (parsed.corrects === workflowIdOf(parsed.subject, parsed.key)) {
    problems.push({ field: 'corrects', message: 'names this same request; a correction needs a new key' });
  }
  if (parsed.deadline && parsed.notBefore && Date.parse(parsed.deadline) <= Date.parse(parsed.notBefore))
    problems.push({ field: 'deadline', message: 'must be later than notBefore, or nothing could be sent' });
  if (problems.length) throw new InvalidInputError('command', firstProblems(problems));
  return {
    ...parsed,
    ...(attachments?.length && { attachments }),
    deliveries,
    ...(parsed.confirmedAt && { confirmedAt: utc(parsed.confirmedAt) }),
    ...(parsed.deadline && { deadline: utc(parsed.deadline) }),
    ...(parsed.notBefore && { notBefore: utc(parsed.notBefore) }),
    ...(approval && { approval }),
  };
}

function fileProblems(command: Omit<Command, 'approval'>): Problem[] {
  const files = filesOf(command);
  const problems = sharedNameProblems(files);
  files.forEach(({ from }, position) => {
    if (!from || from !== workflowIdOf(command.subject, command.key)) return;
    const message = 'names this same request; a copy needs a new key';
    problems.push({ field: `${fieldOfFile(position)}.from`, message });
  });
  command.deliveries.forEach(({ files: names = [] }, index) => {
    const positions = names.map((each) => positionOfFile(files, each));
    positions.forEach((position, at) => {
      const field = `deliveries[${index}].files[${at}]`;
      if (position < 0)
        problems.push({ field, message: 'is not the "filename" of the document or of an attachment' });
      else if (positions.indexOf(position) < at) problems.push({ field, message: 'names a file twice' });
    });
  });
  return problems;
}

/** Equal for commands that ask for the same thing. Nothing from the config goes in. */
export function commandDigest(command: Command): string {
  const { key, confirmedAt, metadata, deliveries, ...rest } = withoutVersionedBytes(command);
  return digestOfJson({ ...rest, deliveries: deliveries.toSorted((a, b) => (a.id < b.id ? -1 : 1)) });
}

/** When a repeat of the command could no longer be told from a new one, if that has happened by `now`. */
export function keyExpiredAt(command: Command, keyWindowMs: number, now: number): string | undefined {
  const expiry = command.confirmedAt
    ? Date.parse(command.confirmedAt) + keyWindowMs
    : Number.POSITIVE_INFINITY;
  return expiry < now ? new Date(expiry).toISOString() : undefined;
}

/** One message for a missing delivery and for another subject's, so that it gives nothing away. */
export const CORRECTION_PROBLEM: Problem = {
  field: 'corrects',
  message: 'must be the workflow ID of a delivery of the same subject',
};
