// Takes in a report, whether a gateway was sent it or a worker found it in a mailbox. Every part is safe to repeat.
import type { Notice } from '../protocol/activities';
import { readCause } from '../protocol/bounce-causes';
import { awaitsBounce, hasFallbacks } from '../protocol/fallbacks';
import type { IncomingReport, StoredReport } from '../protocol/journal';
import { settledNotice, settledRevision } from '../protocol/notices';
import { excerpt } from '../protocol/reasons';
import { findRecipient } from '../protocol/recipients';
import { countRecipients } from '../protocol/reports';
import type { Ledger } from '../protocol/rules/ledger';
import type { Snapshot } from '../protocol/snapshot';
import { isOpen, isStepOpen, workingState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { readStoreId } from '../store/identity';
import { StepJournals, type Writer } from '../store/journal';
import { deliveryPrefix } from '../store/layout';
import { type Intent, readIntent, readTombstone } from '../store/records';
import { hasSecret, readReportKey } from '../store/report-keys';
import { loadDelivery, type Sources, type Stored } from './load';

/** Every status for each of a mail's 50 recipients, and a few leads, so that a flood cannot make a journal long. */
const MAX_REPORTS = 250;
const MAX_LEADS = 10;
const MAX_DETAIL_CHARACTERS = 300;
const MAX_NAME_CHARACTERS = 254;

/** Begins the `by` of an entry that no worker wrote. */
export const GATEWAY_WRITER = 'gateway-';

/** Those who must hear of a report. */
export interface ReportListeners {
  status(workflowId: string): Promise<Status | undefined>;
  refresh(workflowId: string): Promise<void>;
  /** For a delivery of which Temporal has no run. */
  index(subject: string, workflowId: string): Promise<void>;
  /** Starts a run for such a delivery. */
  reopen(workflowId: string, stored: Pick<Stored, 'command' | 'snapshot'>): Promise<void>;
  notify?(notice: Notice): Promise<void>;
}

export interface Intake extends Sources {
  listeners: ReportListeners;
  /** Throws if the store has lost its latest writes, and so would not know the send. */
  checkStore(): Promise<unknown>;
  writer(about: {
    workflowId: string;
    stepId: string;
    intent: Intent;
    hasReceipt: boolean;
  }): Writer | Promise<Writer>;
}

export type Taken = 'recorded' | 'already-recorded' | 'ignored';

const line = (text: string | undefined, limit: number): string | undefined =>
  excerpt(text?.replace(/[\p{Cc}\p{Bidi_Control}\s]+/gu, ' ').trim() ?? '', limit) || undefined;

const splitAddress = (address: string): string[] => address.toLowerCase().split('@');

/** A server may move an address to one of its own hosts. Anywhere else is a forward, which may have left a copy. */
function isRewritten(original: string, final: string): boolean {
  const [[name, domain = ''], [finalName, host = '']] = [splitAddress(original), splitAddress(final)];
  return name === finalName && (host.endsWith(`.${domain}`) || host.endsWith('.onmicrosoft.com'));
}

/**
 * Puts a report down to one of the mail's recipients. A bounce that fits none for certain is unclear: if one member
 * of a list such as accounts@ bounces, the others have the mail.
 */
function attribute(
  { status, recipient, aliases = [], unclear }: IncomingReport,
  params: Record<string, unknown>,
): Pick<StoredReport, 'recipient' | 'unclear'> {
  const recipients = countRecipients(params);
  const isOurs = (address: string): boolean => findRecipient(params, address) !== undefined;
  if (status !== 'bounced') return { recipient: (recipient && aliases.find(isOurs)) || recipient };
  if (unclear) return { unclear };
  if (!recipients) return { recipient };
  if (!recipient) return recipients === 1 && aliases.every(isOurs) ? {} : { unclear: true };
  const own = [recipient, ...aliases.filter((alias) => isRewritten(alias, recipient))].find(isOurs);
  return own ? { recipient: own } : { unclear: true };
}

const positionOf = ({ reports }: Ledger, generation: number, report: StoredReport): number | undefined =>
  reports.find(
    ({ entry }) =>
      entry.generation === generation &&
      entry.report.status === report.status &&
      entry.report.lead === report.lead &&
      entry.report.unclear === report.unclear &&
      entry.report.recipient?.toLowerCase() === report.recipient?.toLowerCase(),
  )?.position;

const isFull = ({ reports }: Ledger, { lead }: StoredReport): boolean =>
  reports.filter(({ entry }) => entry.report.lead === lead).length >= (lead ? MAX_LEADS : MAX_REPORTS);

/** When it returns, the report is durable and has been announced. A destination is believed only about its own sends. */
export async function takeReport(
  intake: Intake,
  destination: string,
  incoming: IncomingReport,
): Promise<Taken> {
  const taken = await tryToTake(intake, destination, incoming);
  // One that is ignored is lost for good, and a volume that flickers twice can make a record look missing.
  return taken === 'ignored' ? tryToTake(intake, destination, incoming) : taken;
}

async function tryToTake(intake: Intake, destination: string, incoming: IncomingReport): Promise<Taken> {
  const { store } = intake;
  await intake.checkStore();
  const key = await readReportKey(store, incoming.effectKey);
  const intent = key && (await readIntent(store, key.workflowId));
  const spec = intent?.command.deliveries.find(({ id }) => id === key?.stepId);
  if (!key || !intent || spec?.destination !== destination) return 'ignored';

  const { workflowId, stepId, generation } = key;
  const { status, unsigned, reference, detail = '', cause, recipient: named = '' } = incoming;
  const { recipient, unclear } = attribute(incoming, spec.params);
  // Whoever must find out whose it is needs the address that it names.
  const clue = unclear && !detail.includes(named) ? `${named}: ` : '';
  const report: StoredReport = {
    status,
    recipient: line(recipient, MAX_NAME_CHARACTERS),
    detail: line(clue + detail, MAX_DETAIL_CHARACTERS),
    ...(status === 'bounced' && { cause: cause ?? readCause(detail), ...(unclear && { unclear }) }),
    ...(unsigned && !hasSecret(key, unsigned.secret ?? '') ? { lead: true } : { reference }),
  };
  const { send } = await new StepJournals(store, workflowId, stepId).refresh();
  if (!send.ledger.claims.some(({ entry }) => entry.generation === generation)) return 'ignored';
  const writer = await intake.writer({
    workflowId,
    stepId,
    intent,
    hasReceipt: send.ledger.receipts.length > 0,
  });
  let isNew = false;
  while (!isNew && positionOf(send.ledger, generation, report) === undefined) {
    if (isFull(send.ledger, report)) return 'ignored';
    isNew = await send.tryAppend({ type: 'report', generation, report }, writer);
  }
  if (await readTombstone(store, workflowId)) {
    await store.delete(deliveryPrefix(workflowId));
    return 'ignored';
  }
  // A repeat is announced too, since whoever wrote it may have died just after.
  const position = positionOf(send.ledger, generation, report) ?? 0;
  await announce(
    intake,
    { command: intent.command, workflowId, stepId, position, revision: send.placeOf(position) + 2 },
    status === 'bounced' && !report.lead,
  );
  return isNew ? 'recorded' : 'already-recorded';
}

interface Written {
  command: Intent['command'];
  workflowId: string;
  stepId: string;
  position: number;
  /** The step's first that shows the report. */
  revision: number;
}

/**
 * Only then may a run be started here. While anything else is open, it could stop an express row halfway, or go on with
 * a delivery that was interrupted. The express lane reads the journals again after each send, so it sees this report.
 */
function wasOpenedByBounce({ steps }: Snapshot): boolean {
  const open = steps.filter((step) => isStepOpen(workingState(step)));
  return open.length > 0 && open.every((step) => awaitsBounce(step, steps));
}

async function announce(
  { listeners, ...sources }: Intake,
  { command, workflowId, stepId, position, revision }: Written,
  isBounce: boolean,
): Promise<void> {
  const run = await listeners.status(workflowId);
  const shown = run?.steps.find(({ id }) => id === stepId);
  if (!run) {
    const stored = hasFallbacks(command.deliveries) ? await loadDelivery(sources, workflowId) : undefined;
    if (stored && 'snapshot' in stored && wasOpenedByBounce(stored.snapshot)) {
      const snapshot = { ...stored.snapshot, storeId: await readStoreId(sources.store) };
      await listeners.reopen(workflowId, { command, snapshot });
    }
    await listeners.index(command.subject, workflowId);
  } else if (!shown || shown.withdrawal || shown.revision < revision) await listeners.refresh(workflowId);
  if (!isBounce || !listeners.notify) return;
  const stored = await loadDelivery(sources, workflowId);
  if (!stored || 'erasedAt' in stored) return;
  const { state } = stored.snapshot;
  await listeners.notify({ type: 'bounced', workflowId, state, step: stepId, episode: String(position) });
  // As its run would, if it had one.
  if (!run && !isOpen(state))
    await listeners.notify(settledNotice(workflowId, state, settledRevision(stored.snapshot)));
}
