import { type Config, loadConfig } from '../config/config';
import { namedSubjects } from '../config/subjects';
import { createDocuments } from '../documents/create-documents';
import type { Documents } from '../documents/documents';
import { documentSettings } from '../documents/settings';
import { iso } from '../protocol/clock';
import { type Command, commandDigest, keyExpiredAt } from '../protocol/command';
import { uploadsOf } from '../protocol/files';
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
import { writeUpload } from '../store/uploads';
import { checkCommand } from './check-command';
import { loadDelivery } from './load';

interface Runs {
  status(workflowId: string): Promise<Status | undefined>;
  keyWindowMs(): Promise<number>;
}

type Preflight = (command: Command, upload?: () => Promise<unknown>) => Promise<StartResult | undefined>;

const isSameFiles = (a: Command, b: Command): boolean => String(uploadsOf(a)) === String(uploadsOf(b));

/** Answers a repeat from the store, and refuses a new command that a worker would find wrong. */
export function createPreflight(
  config: Config,
  { store, documents, runs }: { store: Store; documents: Documents; runs: Runs },
): Preflight {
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
    // Under a version the first bytes go, and others would outlast the delivery's erasure.
    if (!intent || !command.document.version || isSameFiles(intent.command, command)) await upload?.();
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

function findOnlySubject(config: Config): string {
  const [only, ...others] = namedSubjects((path) => config.written(path));
  if (only && !others.length) return only;
  const message = 'is needed, since an upload belongs to one; call upload(bytes, { subject })';
  throw new InvalidInputError('upload', [{ field: 'subject', message }]);
}

/** For the library's `config` option. A mistake in the file shows at once, and the store is opened at its first use. */
export function accessByConfig(
  file: string,
  runs: Runs,
  registry: StoreRegistry,
): { check: Preflight; upload(content: Uint8Array, subject?: string): Promise<string> } {
  const config = loadConfig(file);
  const documents = createDocuments(documentSettings(config));
  const settings = config.read(['store'], storeSettings);
  let store: Store | undefined;
  const open = async (): Promise<Store> =>
    (store ??= await openStore(settings, config.directory, () => refuseUnlessFirst(registry)));
  return {
    check: async (command, upload) =>
      createPreflight(config, { store: await open(), documents, runs })(command, upload),
    upload: async (content, subject = findOnlySubject(config)) =>
      writeUpload(await open(), subject, content, Date.now()),
  };
}
