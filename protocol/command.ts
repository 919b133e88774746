import { z } from 'zod';
import { digest, instant, jsonObject, label, name, workflowId } from './fields';
import { digestOfJson, workflowIdOf } from './identity';
import { type Json, normaliseJson } from './json';
import { GENERATE_STEP } from './names';
import { firstProblems, InvalidInputError, type Problem, parseInput } from './problems';

/** Each delivery takes room in the memo, which Temporal copies into every list row. */
export const MAX_DELIVERIES = 20;
const MAX_FILENAME_CHARACTERS = 255;

export const documentSchema = z
  .strictObject({
    template: name.optional(),
    data: jsonObject.optional(),
    upload: digest.optional(),
    filename: z
      .string()
      .min(1, 'must not be empty; leave it out for a default name')
      .max(MAX_FILENAME_CHARACTERS, `must be at most ${MAX_FILENAME_CHARACTERS} characters`)
      .optional(),
  })
  .refine(
    ({ template, data, upload }) => (upload ? !template && !data : template && data),
    'needs either "template" and "data", or "upload" alone',
  );

export const deliverySchema = z.strictObject({
  id: name.optional(),
  destination: name,
  after: z.array(name).optional(),
  params: jsonObject.optional(),
});

export const commandSchema = z.strictObject({
  subject: label,
  key: label,
  confirmedAt: instant.optional(),
  document: documentSchema,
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
export type Delivery = Required<z.output<typeof deliverySchema>>;
/** A command with its defaults filled in, its text in NFC and its instants in UTC. */
export type Command = Omit<z.output<typeof commandSchema>, 'deliveries' | 'approval'> & {
  deliveries: Delivery[];
  approval?: true;
};

const utc = (time: string): string => new Date(time).toISOString();

/** A name may be repeated in `after`, so the schema cannot limit its length, and would report on every item. */
function withShortAfters(command: Json): Json {
  const { deliveries } = (command ?? {}) as { deliveries?: unknown };
  for (const [index, delivery] of (Array.isArray(deliveries) ? deliveries : []).entries()) {
    if (!Array.isArray(delivery?.after) || delivery.after.length <= MAX_DELIVERIES) continue;
    delivery.after = [...new Set(delivery.after)];
    if (delivery.after.length <= MAX_DELIVERIES) continue;
    const message = 'names more deliveries than a command can hold; name only its own';
    throw new InvalidInputError('command', [{ field: `deliveries[${index}].after`, message }]);
  }
  return command;
}

/** Throws an `InvalidInputError` that names each field and its remedy. */
export function parseCommand(input: unknown): Command {
  const { approval, ...parsed } = parseInput(
    'command',
    commandSchema,
    withShortAfters(normaliseJson('command', input)),
  );
  const deliveries = parsed.deliveries.map(({ id, destination, after = [], params = {} }) => ({
    id: id ?? destination,
    destination,
    after: [...new Set(after)].sort(),
    params,
  }));
  const problems = orderProblems(deliveries);
  if (parsed.corrects === workflowIdOf(parsed.subject, parsed.key)) {
    problems.push({ field: 'corrects', message: 'names this same request; a correction needs a new key' });
  }
  if (parsed.deadline && parsed.notBefore && Date.parse(parsed.deadline) <= Date.parse(parsed.notBefore))
    problems.push({ field: 'deadline', message: 'must be later than notBefore, or nothing could be sent' });
  if (problems.length) throw new InvalidInputError('command', firstProblems(problems));
  return {
    ...parsed,
    deliveries,
    ...(parsed.confirmedAt && { confirmedAt: utc(parsed.confirmedAt) }),
    ...(parsed.deadline && { deadline: utc(parsed.deadline) }),
    ...(parsed.notBefore && { notBefore: utc(parsed.notBefore) }),
    ...(approval && { approval }),
  };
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
export function commandDigest({ key, confirmedAt, metadata, deliveries, ...rest }: Command): string {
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
