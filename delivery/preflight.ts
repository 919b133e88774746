import { type Config, loadConfig } from '../config/config';
import { createDocuments } from '../documents/create-documents';
import type { Documents } from '../documents/documents';
import { documentSettings } from '../documents/settings';
import { iso } from '../protocol/clock';
import { type Command, commandDigest, keyExpiredAt } from '../protocol/command';
import { workflowIdOf } from '../protocol/identity';
import { revisionOf } from '../protocol/present';
import { InvalidInputError } from '../protocol/problems';
import { isOpen } from '../protocol/states';
import type { StartResult, Status } from '../protocol/status';
import { correctionProblems } from '../store/corrections';
import { refuseUnlessFirst, type StoreRegistry } from '../store/identity';
import { readKeptFiles } from '../store/kept-files';
import { openStore, readRetention, storeSettings } from '../store/open-store';
import { type Intent, readIntent, readTombstone } from '../store/records';
import type { Store } from '../store/store';
import { checkCommand } from './check-command';
import { loadDelivery } from './load';

interface Runs {
  status(workflowId: string): Promise<Status | undefined>;
  keyWindowMs(): Promise<number>;
}

/** Answers a repeat from the store, and refuses a new command that a worker would find wrong. */
export function createPreflight(
  config: Config,
  { store, documents, runs }: { store: Store; documents: Documents; runs: Runs },
): (command: Command, upload?: () => Promise<unknown>) => Promise<StartResult | undefined> {
  const readKept = (command: Command): ReturnType<typeof readKeptFiles> =>
    readKeptFiles({ store, runs }, command);
  /** The answer for a delivery that has settled, and that Temporal has forgotten. One that is open needs a new run. */
  const recall = async (
    { recordedAt, command }: Intent,
    workflowId: string,
  ): Promise<StartResult | undefined> => {
    if (await runs.status(workflowId)) return undefined;
    const stored = await loadDelivery({ store, destinations: { get: async () => undefined } }, workflowId);
    if (!stored || 'erasedAt' in stored || isOpen(stored.snapshot.state)) return undefined;
    const retainMs = readRetention(config.read(['store'], storeSettings))(command.subject);
    const keyExpiresAt = iso(Date.parse(recordedAt) + retainMs);
    return {
      status: 'already-accepted',
      workflowId,
      receiptRevision: revisionOf(stored.snapshot),
      keyExpiresAt,
    };
  };
  // `upload` stores the command's files. It waits until here, so that an erased document does not come back.
  return async (command, upload) => {
    const workflowId = workflowIdOf(command.subject, command.key);
    // The worker makes this check too, so a store that is down need not stop a submission.
    const [intent, tombstone] = await Promise.all([
      readIntent(store, workflowId),
      readTombstone(store, workflowId),
    ]).catch(() => []);
    const expectedDigest = (tombstone ?? intent)?.digest;
    if (expectedDigest && expectedDigest !== commandDigest(command))
      return { status: 'key-conflict', expectedDigest };
    if (tombstone) {
      // Starting a run would put the erased command back into Temporal.
      const keyExpiresAt = iso(Date.parse(tombstone.erasedAt) + (await runs.keyWindowMs()));
      return { status: 'already-accepted', workflowId, receiptRevision: 1, keyExpiresAt };
    }
    const recalled = intent && (await recall(intent, workflowId));
    if (recalled) return recalled;
    // It is about to be refused, so its files are not kept.
    if (keyExpiredAt(command, await runs.keyWindowMs(), Date.now())) return undefined;
    await upload?.();
    if (intent) return undefined;

    const { problems, refusals = [] } = await checkCommand({ documents, config, readKept }, command);
    // An earlier release may have accepted it, with no worker to store it since.
    const run = refusals.length ? await runs.status(workflowId) : undefined;
    if (run?.digest === commandDigest(command))
      return {
        status: 'already-accepted',
        workflowId,
        receiptRevision: run.revision,
        keyExpiresAt: run.keyExpiresAt,
      };
    problems.push(...refusals);
    problems.push(...(await correctionProblems(command, store, runs)));
    if (problems.length) throw new InvalidInputError('command', problems);
    return undefined;
  };
}

/** For the library's `config` option. A mistake in the file shows at once, and the store is opened at the first check. */
export function checkByConfig(
  file: string,
  runs: Runs,
  registry: StoreRegistry,
): (command: Command) => Promise<StartResult | undefined> {
  const config = loadConfig(file);
  const documents = createDocuments(documentSettings(config));
  const settings = config.read(['store'], storeSettings);
  let store: Store | undefined;
  return async (command) => {
    store ??= await openStore(settings, config.directory, () => refuseUnlessFirst(registry));
    return createPreflight(config, { store, documents, runs })(command);
  };
}
