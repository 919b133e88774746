// Sending again what provably had no effect. The nth retry of a key has one derived key, and is made only after all
// before it were read from the store. So two people who retry at once make one delivery.

import { type Command, type Delivery, inDependencyOrder } from '../../protocol/command';
import { filesOf } from '../../protocol/files';
import { digestOfJson, retryKey, workflowIdOf } from '../../protocol/identity';
import { MAX_LABEL_CHARACTERS } from '../../protocol/names';
import type { StepView } from '../../protocol/snapshot';
import { readStored, type Sources, type Stored } from '../../store/stored-status';

export type Attempt = Stored & { workflowId: string };

/** The delivery under the key, and each retry of it. Nothing if one was erased, since it may have arrived. */
export async function readAttempts(
  sources: Sources,
  subject: string,
  key: string,
): Promise<Attempt[] | undefined> {
  const attempts: Attempt[] = [];
  for (;;) {
    const workflowId = workflowIdOf(subject, retryKey(key, attempts.length));
    const stored = await readStored(sources, workflowId);
    if (!stored) return attempts;
    if ('erasedAt' in stored) return undefined;
    attempts.push({ ...stored, workflowId });
  }
}

/** These three states are reported only once a seal is stored, after which no claim can follow. */
const hadNoEffect = ({ state }: StepView): boolean =>
  state === 'failed' || state === 'cancelled' || state === 'skipped';

const viewsIn = (attempts: Attempt[]): StepView[] => attempts.flatMap(({ snapshot }) => snapshot.steps);

/** A retry of everything may have named other steps, which then replace the earlier ones. */
const standingAttempts = (attempts: Attempt[]): Attempt[] =>
  attempts.slice(attempts.findLastIndex((_, index) => viewsIn(attempts.slice(0, index)).every(hadNoEffect)));

/** The steps that had no effect in any attempt, and that wait for nothing which may not arrive. */
export function failedSteps(command: Command, attempts: Attempt[]): Delivery[] {
  const views = viewsIn(standingAttempts(attempts));
  if (views.every(hadNoEffect)) return command.deliveries;
  const chosen = new Map<string, Delivery>();
  for (const step of inDependencyOrder(command.deliveries)) {
    const own = views.filter(({ id }) => id === step.id);
    const after = step.after.filter(
      (other) => !views.some(({ id, state }) => id === other && state === 'delivered'),
    );
    if (own.length && own.every(hadNoEffect) && after.every((other) => chosen.has(other)))
      chosen.set(step.id, { ...step, after });
  }
  return [...chosen.values()];
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [];
}

/** The files, but for the addresses that they are sent to. A corrected one is often printed on them too. */
function documentDigest(command: Command, addresses: Set<string>): string {
  return digestOfJson(
    JSON.parse(JSON.stringify(filesOf(command), (_, value) => (addresses.has(value) ? '' : value))),
  );
}

export type Retry = Pick<Command, 'key' | 'deliveries' | 'corrects'>;

/** What to change in the command, or why its failed steps cannot be sent. Nothing if it has none. */
export function retryOf(command: Command, attempts: Attempt[], now: number): Retry | string | undefined {
  const deliveries = failedSteps(command, attempts);
  if (!deliveries.length) return undefined;
  const key = retryKey(command.key, attempts.length);
  if (key.length > MAX_LABEL_CHARACTERS)
    return 'its key is too long to derive another from; give it a new one';
  if (Date.parse(command.deadline ?? '') <= now) return 'its deadline has passed; give it a later one';
  const addresses = new Set(
    [command, ...attempts.map((each) => each.command)].flatMap((each) =>
      textsIn(each.deliveries.map(({ params }) => params)),
    ),
  );
  const isOther = (attempt: Attempt): boolean =>
    !viewsIn([attempt]).every(hadNoEffect) &&
    documentDigest(attempt.command, addresses) !== documentDigest(command, addresses);
  if (attempts.some(isOther))
    return 'its document differs from the one that other steps have sent or may send';
  return { key, deliveries, corrects: command.corrects ?? attempts.at(-1)?.workflowId };
}

/** The command as its attempts last had it: the latest document, and each step as it was last tried. */
export function latestCommand(attempts: Attempt[]): Command | undefined {
  const [first, last] = [attempts[0]?.command, attempts.at(-1)?.command];
  if (!first || !last) return undefined;
  const steps = new Map(
    standingAttempts(attempts).flatMap(({ command }) =>
      command.deliveries.map((step) => [step.id, step] as const),
    ),
  );
  return { ...last, key: first.key, corrects: first.corrects, deliveries: [...steps.values()] };
}
