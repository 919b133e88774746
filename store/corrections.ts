// A correction leaves a record at the delivery that it corrects. That outlives its own erasure, and stops a retry or a fallback.
import { CORRECTION_PROBLEM, type Command, type Delivery } from '../protocol/command';
import { listChain } from '../protocol/fallbacks';
import { filesOf } from '../protocol/files';
import { digestOfJson, retryKey, splitRetryKey, workflowIdOf } from '../protocol/identity';
import type { Problem } from '../protocol/problems';
import { correctionsPrefix, workflowIdIn } from './layout';
import { encodeRecord, readIntent } from './records';
import type { Store } from './store';

interface Runs {
  status(workflowId: string): Promise<{ subject: string } | undefined>;
}

/** The store outlives Temporal's record, and Temporal has it before any worker does. */
const findOwner = async (store: Store, runs: Runs, workflowId: string): Promise<string | undefined> =>
  (await readIntent(store, workflowId))?.command.subject ?? (await runs.status(workflowId))?.subject;

export async function correctionProblems(
  { subject, corrects }: Command,
  store: Store,
  runs: Runs,
): Promise<Problem[]> {
  return !corrects || (await findOwner(store, runs, corrects)) === subject ? [] : [CORRECTION_PROBLEM];
}

/** The workflow IDs of the first attempt and of each retry, up to the command's own. */
export function listAttempts({ subject, key }: Pick<Command, 'subject' | 'key'>): string[] {
  const [first, ordinal] = splitRetryKey(key);
  return Array.from({ length: ordinal + 1 }, (_, each) => workflowIdOf(subject, retryKey(first, each)));
}

/** In 0.2.0, a retry of a row that is itself a correction named that row's original. So the attempt before it gets a record too. */
export async function noteCorrection(
  store: Store,
  runs: Runs,
  workflowId: string,
  command: Command,
): Promise<void> {
  if (!command.corrects) return;
  for (const corrected of new Set([command.corrects, ...listAttempts(command).slice(-2, -1)])) {
    if ((await findOwner(store, runs, corrected)) === command.subject)
      await store.putIfAbsent(`${correctionsPrefix(corrected)}${workflowId}.json`, encodeRecord({ v: 3 }));
  }
}

/** The workflow IDs of the corrections of any of these deliveries, retries among them. */
export async function readCorrections(store: Store, workflowIds: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const prefix of workflowIds.map(correctionsPrefix)) {
    for await (const key of store.list(prefix)) found.push(workflowIdIn(key.slice(prefix.length)) ?? key);
  }
  return found;
}

/** Whether the command is a retry of something that has another correction. */
export async function isSuperseded(store: Store, command: Command): Promise<boolean> {
  if (!command.corrects) return false;
  const attempts = listAttempts(command);
  return (await readCorrections(store, attempts.slice(0, -1))).some((id) => !attempts.includes(id));
}

/** Whether a correction has taken this step's place. One that only sends the same document to the other steps has not. */
export async function isReplaced(store: Store, command: Command, step: Delivery): Promise<boolean> {
  const chain = listChain(step, command.deliveries);
  const others = command.deliveries.flatMap((each) => (chain.includes(each) ? [] : each.id));
  const family = new Set([workflowIdOf(command.subject, command.key)]);
  const hasSameDocument = (later: Command): boolean =>
    splitRetryKey(later.key)[0] === splitRetryKey(command.key)[0] ||
    filesOf(later).every(({ from = '' }) => family.has(from)) ||
    digestOfJson(filesOf(later)) === digestOfJson(filesOf(command));
  for (const corrected of family) {
    for (const correction of await readCorrections(store, [corrected])) {
      const later = (await readIntent(store, correction))?.command;
      if (!later || !hasSameDocument(later) || later.deliveries.some(({ id }) => !others.includes(id)))
        return true;
      family.add(correction);
    }
  }
  return false;
}
