// Sending again what provably did not arrive. The nth retry of a key has one derived key, and is made only after all
// before it were read from the store. So two people who retry at once make one delivery.

import { loadDelivery, type Sources, type Stored } from '../../../delivery/load';
import type { StoredStep } from '../../../delivery/stored-step';
import { type Command, commandDigest, type Delivery } from '../../../protocol/command';
import { listFallbacks } from '../../../protocol/fallbacks';
import { filesOf } from '../../../protocol/files';
import { digestOfJson, retryKey, workflowIdOf } from '../../../protocol/identity';
import { MAX_LABEL_CHARACTERS } from '../../../protocol/names';
import { hasArrived } from '../../../protocol/states';
import { inDependencyOrder } from '../../../protocol/step-order';
import {
  describeResend,
  describeTry,
  fallsShort,
  narrowStep,
  type Try,
  withoutEarlierRecipients,
} from './recipients';

export type RecordedAttempt = Stored & { workflowId: string };

/** The delivery under the key, and each retry of it. Nothing if one was erased, since it may have arrived. */
export async function readAttempts(
  sources: Sources,
  subject: string,
  key: string,
): Promise<RecordedAttempt[] | undefined> {
  const attempts: RecordedAttempt[] = [];
  for (;;) {
    const workflowId = workflowIdOf(subject, retryKey(key, attempts.length));
    const stored = await loadDelivery(sources, workflowId);
    if (!stored) return attempts;
    if ('erasedAt' in stored) return undefined;
    attempts.push({ ...stored, workflowId });
  }
}

/** A step is reported failed, cancelled or skipped only once a seal is stored, after which no claim can follow. */
const listTries = (attempts: RecordedAttempt[], id?: string): Try[] =>
  attempts.flatMap(({ snapshot, command }) =>
    snapshot.steps
      .filter((view) => view.id === (id ?? view.id))
      .map((view) => describeTry(view, command.deliveries.find((step) => step.id === view.id)?.params ?? {})),
  );

const hasMissedAll = (tries: Try[]): boolean => tries.every(({ reach }) => reach === 'none');

const reachedNobody = (attempts: RecordedAttempt[]): boolean => hasMissedAll(listTries(attempts));

/** A retry of everything may have named other steps, which then replace the earlier ones. */
const listCurrentAttempts = (attempts: RecordedAttempt[]): RecordedAttempt[] =>
  attempts.slice(attempts.findLastIndex((_, index) => reachedNobody(attempts.slice(0, index))));

/** The tries of the step's fallbacks, as the attempts had them. The command may no longer name those. */
const listFallbackTries = (attempts: RecordedAttempt[], id: string): Try[] =>
  attempts.flatMap(({ command }) =>
    listFallbacks({ id }, command.deliveries).flatMap((fallback) => listTries(attempts, fallback.id)),
  );

/** A fallback that goes at once, since its turn has come in an earlier attempt. */
const onItsOwn = ({ fallbackFor, fallbackWithin, ...step }: Delivery): Delivery => step;

/** The steps that failed, bounced or were partly refused, and that wait for nothing which may not arrive. */
export function failedSteps(command: Command, attempts: RecordedAttempt[]): Delivery[] {
  const current = listCurrentAttempts(attempts);
  if (reachedNobody(current)) return command.deliveries;
  const chosen = new Map<string, Delivery>();
  for (const step of inDependencyOrder(command.deliveries)) {
    const tries = listTries(current, step.id);
    const all = listTries(attempts, step.id);
    const after = step.after.filter(
      (other) =>
        ![...listTries(current, other), ...listFallbackTries(current, other)].some(({ view }) =>
          hasArrived(view.state),
        ),
    );
    if (!hasMissedAll(listFallbackTries(attempts, step.id)) || !after.every((other) => chosen.has(other)))
      continue;
    const { fallbackFor } = step;
    if (!hasMissedAll(all)) {
      if (tries.length && fallsShort(all)) chosen.set(step.id, onItsOwn({ ...step, after }));
    } else if (fallbackFor) {
      // Once some of `to` have the mail, a bounce for the rest releases nothing.
      const isDue = hasMissedAll(listTries(attempts, fallbackFor)) || tries.at(-1)?.view.fallbackCause;
      if (chosen.has(fallbackFor) && isDue) chosen.set(step.id, { ...step, after });
    } else if (tries.length && !tries.some(({ view }) => view.state === 'standby'))
      chosen.set(step.id, { ...step, after });
  }
  return [...chosen.values()];
}

/** The steps for those who have yet to get the document, or why there are none. */
function forThoseLeft(steps: Delivery[], attempts: RecordedAttempt[]): Delivery[] | string {
  const left = new Map<string, Delivery>();
  let why = '';
  for (const step of inDependencyOrder(steps)) {
    const tries = listTries(attempts, step.id);
    // Where only a fallback goes again, what came after its chain comes after it.
    const after = step.after.map(
      (id) => [{ id }, ...listFallbacks({ id }, steps)].find((other) => left.has(other.id))?.id ?? id,
    );
    const narrowed = narrowStep({ ...step, after: [...new Set(after)] }, tries);
    if (typeof narrowed === 'string') why ||= narrowed;
    else if (!after.every((other) => left.has(other))) continue;
    else if (!step.fallbackFor || left.has(step.fallbackFor)) left.set(step.id, narrowed);
    else if (hasFailedInTurn(tries, listTries(attempts, step.fallbackFor)))
      left.set(step.id, onItsOwn(narrowed));
  }
  return left.size ? steps.flatMap(({ id }) => left.get(id) ?? []) : why;
}

/** Such a fallback goes again even if the step before it cannot, as to a dead address. */
function hasFailedInTurn(own: Try[], predecessor: Try[]): boolean {
  const state = own.at(-1)?.view.state;
  return (
    (state === 'failed' || state === 'bounced') &&
    predecessor.length > 0 &&
    !predecessor.at(-1)?.view.dismissed
  );
}

export const describeRetry = ({ deliveries }: Retry, attempts: RecordedAttempt[]): string =>
  deliveries
    .map(
      (step) =>
        `${step.fallbackFor ? 'if that fails, ' : ''}${describeResend(step, listTries(attempts, step.id))}`,
    )
    .join('; ');

export const BATCH_CANCELLED = 'its batch was cancelled';

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return value && typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [];
}

/** The files, but for the addresses that they are sent to. A corrected one is often printed on them too. */
function documentDigest(command: Command, addresses: Set<string>): string {
  // A cell may list several.
  const isAddress = (value: unknown): boolean =>
    typeof value === 'string' &&
    (addresses.has(value) || value.split(/[;,\n]/).every((each) => addresses.has(each.trim())));
  return digestOfJson(
    JSON.parse(JSON.stringify(filesOf(command), (_, value) => (isAddress(value) ? '' : value))),
  );
}

/** Why a person does not want the step sent, if they have said so. `isWhole`: they meant the whole delivery. */
function findStop(
  { journals }: StoredStep,
  retryCancelled: boolean,
): { why: string; isWhole: boolean } | undefined {
  const { cancellation, seal } = journals.send.ledger;
  if (journals.withdrawals.length) return { why: 'someone has withdrawn it', isWhole: true };
  if (cancellation)
    return { why: `${cancellation.action.author} cancelled it`, isWhole: !cancellation.action.step };
  if (seal?.state !== 'cancelled' || retryCancelled) return undefined;
  return { why: BATCH_CANCELLED, isWhole: true };
}

/** The steps, less those that a person stopped and those that come after them; or why none is left. */
function withoutStopped(
  steps: Delivery[],
  attempts: RecordedAttempt[],
  retryCancelled: boolean,
): Delivery[] | string {
  const latest = new Map(
    attempts.flatMap((attempt) => attempt.steps.map((step) => [step.id, step] as const)),
  );
  const stops = new Map(
    [...latest].flatMap(([id, step]) => {
      const stop = findStop(step, retryCancelled);
      return stop ? [[id, stop] as const] : [];
    }),
  );
  const [first] = [...stops.values()].sort((a, b) => Number(b.isWhole) - Number(a.isWhole));
  if (!first) return steps;
  // A step that no attempt had may be a stopped one under another name.
  const left = new Set<string>();
  for (const { id, after, fallbackFor = [] } of inDependencyOrder(steps))
    if (latest.has(id) && !stops.has(id) && after.concat(fallbackFor).every((other) => left.has(other)))
      left.add(id);
  return first.isWhole || !left.size ? first.why : steps.filter(({ id }) => left.has(id));
}

export type Retry = Pick<Command, 'key' | 'deliveries' | 'corrects'>;

/** What to change in the command, or why its failed steps cannot be sent. Nothing if it has none. */
export function planRetry(
  command: Command,
  attempts: RecordedAttempt[],
  now: number,
  retryCancelled = false,
): Retry | string | undefined {
  const failed = failedSteps(command, attempts);
  if (!failed.length) return undefined;
  const wanted = withoutStopped(failed, attempts, retryCancelled);
  const deliveries = typeof wanted === 'string' ? wanted : forThoseLeft(wanted, attempts);
  if (typeof deliveries === 'string') return deliveries;
  const key = retryKey(command.key, attempts.length);
  if (key.length > MAX_LABEL_CHARACTERS)
    return 'its key is too long to derive another from; give it a new one';
  if (Date.parse(command.deadline ?? '') <= now) return 'its deadline has passed; give it a later one';
  const addresses = new Set(
    [command, ...attempts.map((each) => each.command)].flatMap((each) =>
      textsIn(each.deliveries.map(({ params }) => params)),
    ),
  );
  const isOther = (attempt: RecordedAttempt): boolean =>
    !reachedNobody([attempt]) &&
    documentDigest(attempt.command, addresses) !== documentDigest(command, addresses);
  if (attempts.some(isOther))
    return 'its document differs from the one that other steps have sent or may send';
  return { key, deliveries, corrects: attempts.at(-1)?.workflowId };
}

/** The command as its attempts last had it: the latest document, and each step as it was last tried. */
export function latestCommand(attempts: RecordedAttempt[]): Command | undefined {
  const [first, last] = [attempts[0]?.command, attempts.at(-1)?.command];
  if (!first || !last) return undefined;
  const steps = new Map(
    listCurrentAttempts(attempts).flatMap(({ command }) =>
      command.deliveries.map((step) => [step.id, step] as const),
    ),
  );
  return { ...last, key: first.key, corrects: first.corrects, deliveries: [...steps.values()] };
}

/** Whether the command says what its attempts last said, but for what a retry drops: an `after` that is met, and earlier recipients. */
export function isAsRetried(command: Command, attempts: RecordedAttempt[]): boolean {
  const latest = latestCommand(attempts);
  const asLastTried = (step: Delivery): Delivery => ({
    ...onItsOwn(step),
    after: [],
    params: withoutEarlierRecipients(step.params, listTries(attempts, step.id)),
  });
  const digest = ({ deliveries, ...rest }: Command): string =>
    commandDigest({ ...rest, deliveries: deliveries.map(asLastTried) });
  return latest !== undefined && digest(latest) === digest(command);
}
