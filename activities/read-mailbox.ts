// Takes in the reports that have reached a destination's mailbox. The cursor moves only past mails that are dealt with.

import pMap from 'p-map';
import { loadDelivery } from '../delivery/load';
import { type Intake, type ReportListeners, takeReport } from '../delivery/take-report';
import { iso } from '../protocol/clock';
import { DAY, MINUTE } from '../protocol/duration';
import type { IncomingReport } from '../protocol/journal';
import { messageOf } from '../protocol/problems';
import { mailboxPrefix } from '../store/layout';
import { MailboxCursor } from '../store/mailbox-cursor';
import { DamagedRecordError } from '../store/records';
import type { Dependencies } from './dependencies';
import { checkStore } from './step';

/** How far back a mailbox is read at first, and from the cursor's time after it was renumbered. */
const LOOK_BACK_MS = 30 * DAY;
/** The next reading goes on from there. */
const TURN_MS = 5 * MINUTE;
const PARALLEL_REPORTS = 4;

export function createIntake(deps: Dependencies, destination: string, listeners: ReportListeners): Intake {
  const { store, destinations, clock, log } = deps;
  const writer: Intake['writer'] = async ({ intent, hasReceipt, ...step }) => {
    const where = { ...step, destination, kind: 'send' } as const;
    // Only a first receipt is timed.
    const loaded = hasReceipt ? undefined : await loadDelivery(deps, step.workflowId);
    const stored =
      loaded && 'steps' in loaded ? loaded.steps.find(({ id }) => id === step.stepId) : undefined;
    return {
      clock,
      attemptId: deps.newAttemptId(),
      onAppend(entry, ledger) {
        log.info(where, entry.type);
        deps.onAppend?.({
          ...where,
          intent,
          entry,
          ledger,
          computeHeldMs: () => stored?.computeHeldMs() ?? 0,
        });
      },
      onWriteError: (error) => log.warn({ ...where, error: messageOf(error) }, 'journal write failed'),
    };
  };
  return { store, destinations, listeners, writer, checkStore: () => checkStore(deps) };
}

export async function readMailbox(
  deps: Dependencies,
  name: string,
  listeners: ReportListeners,
): Promise<{ mails: number; reports: number }> {
  const counts = { mails: 0, reports: 0 };
  const { adapter, redact = String } = (await deps.destinations.get(name)) ?? {};
  // Its schedule outlives it, and workers' configs differ during an update.
  if (!adapter?.mailbox) return counts;
  const intake = createIntake(deps, name, listeners);
  const cursor = new MailboxCursor(deps.store, mailboxPrefix(name, adapter.mailbox.identity));
  const last = await cursor.read();
  const startedAt = deps.clock.now();
  const errors: unknown[] = [];

  async function take(report: IncomingReport): Promise<void> {
    try {
      const detail = report.detail && redact(report.detail);
      if ((await takeReport(intake, name, { ...report, detail })) === 'recorded') counts.reports++;
    } catch (error) {
      // That lasts until someone restores the record, and would have every later mail read again and again.
      if (!(error instanceof DamagedRecordError)) errors.push(error);
      deps.log.warn(
        { destination: name, effectKey: report.effectKey, error: messageOf(error) },
        'could not take a report',
      );
    }
  }

  const since = new Date((last ? Date.parse(last.at) : startedAt) - LOOK_BACK_MS);
  try {
    for await (const { mails, reports, place } of adapter.mailbox.read(last, since)) {
      await pMap(reports, take, { concurrency: PARALLEL_REPORTS });
      counts.mails += mails;
      if (place.unread)
        deps.log.warn(
          { destination: name, uids: place.unread },
          'some mails came with no body; they will be asked for again',
        );
      // After an error the rest is still taken, and will be read again.
      if (!errors.length) await cursor.write({ ...place, at: iso(deps.clock.now()) });
      if (deps.clock.now() > startedAt + TURN_MS) break;
    }
  } catch (error) {
    errors.push(error);
  }
  if (errors.length)
    throw new Error(`The mailbox of ${name} was not read to its end: ${redact(messageOf(errors[0]))}`);
  return counts;
}
