import { z } from 'zod';
import { attachmentSchema, documentSchema, filename } from './document';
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
import { GENERATE_STEP } from './names';
import { firstProblems, InvalidInputError, type Problem, parseInput } from './problems';

/** Each delivery takes room in the memo, which Temporal copies into every list row. */
export const MAX_DELIVERIES = 20;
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
export type Delivery = Required<Omit<z.output<typeof deliverySchema>, 'files'>> & { files?: string[] };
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
  const deliveries = parsed.deliveries.map(({ id, destination, after = [], params = {}, files }) => ({
    id: id ?? destination,
    destination,
    after: [...new Set(after)].sort(),
    params,
    ...(files && { files: [...new Set(files)] }),
  }));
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

function orderProblems(deliveries: Delivery[]): Problem[] {
  const ids = deliveries.map(({ id }) => id);
  const problems: Problem[] = [];
  deliveries.forEach(({ id, after }, index) => {
    const report = (field: string, message: string): void => {
      problems.push({ field: `deliveries[${index}].${field}`, message });
    };
    if (id === GENERATE_STEP) report('id', `"${id}" is reserved; give this delivery another id`);
    if (ids.indexOf(id) < index) report('id', `"${id}" is used twice; give each delivery its own id`);
    for (const unknown of after.filter((other) => !ids.includes(other))) {
      report('after', `"${unknown}" is not a delivery of this command; use one of: ${ids.join(', ')}`);
    }
  });
  if (problems.length) return problems;
  const ordered = inDependencyOrder(deliveries);
  const stuck = deliveries.filter((delivery) => !ordered.includes(delivery)).map(({ id }) => id);
  if (!stuck.length) return [];
  return [{ field: 'deliveries', message: `"after" makes a cycle among ${stuck.join(', ')}; remove a link` }];
}

/** Each delivery follows all that it names in `after`. Those caught in a cycle are left out. */
export function inDependencyOrder(deliveries: Delivery[]): Delivery[] {
  const ordered = new Map<string, Delivery>();
  for (;;) {
    const ready = deliveries.filter(
      ({ id, after }) => !ordered.has(id) && after.every((other) => ordered.has(other)),
    );
    if (!ready.length) return [...ordered.values()];
    for (const delivery of ready) ordered.set(delivery.id, delivery);
  }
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
