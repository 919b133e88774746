// The stops that a sheet's rows get from one another, and from earlier deliveries.
import { MINUTE } from '../../../protocol/duration';
import { type Coverage, isWorthWaiting, listKindsToCheck } from '../../../protocol/stops';
import {
  type Bounce,
  bounceText,
  type Earlier,
  gapText,
  gapWarning,
  repeatText,
} from '../../../protocol/words/stops';
import { spellNumber } from '../../../store/index/tags';
import { findStandings, type Records } from '../batches/stops';
import type { Finder } from '../finder';
import type { CheckedCommand } from '../sheets/check-batch';
import type { OutgoingRow, RowStop } from '../sheets/drafts';
import { canAsk, findWaiting, History, NumberMap } from './history';

/** For the rows that Temporal has and the index lacks, of which a batch that has just gone may leave thousands. */
const CATCH_UP_PATIENCE_MS = MINUTE;
const REMEDY = 'Leave it out, or give it a number of its own';

/** With no `runs` it is a dry run, which needs neither Temporal nor a store. */
interface Sources extends Records {
  finder?(): Promise<Finder>;
}

interface Row extends OutgoingRow {
  key: string;
  workflowId: string;
  command: CheckedCommand;
  spellings: string[];
  earlier?: Earlier;
  bounces?: Bounce[];
}

/** Notes in each row what the index and the open runs know of it. */
async function askIndex(subject: string, rows: Row[], sources: Sources): Promise<Coverage> {
  if (!sources.finder) return 'none';
  try {
    const finder = await sources.finder();
    for (const [index, earlier] of (await findWaiting(finder, subject, rows)).entries())
      Object.assign(rows[index] ?? {}, { earlier });
    const coverage = await finder.findCoverage(subject, sources.runs && CATCH_UP_PATIENCE_MS);
    if (!canAsk(coverage)) return coverage;
    const history = new History(finder, subject);
    const repeats = await history.findRepeats(
      rows,
      rows.map(({ spellings }) => spellings),
    );
    const bounces = await history.findBounces(rows.flatMap(({ addresses }) => addresses));
    for (const [index, row] of rows.entries()) {
      row.earlier = repeats[index] ?? row.earlier;
      row.bounces = row.addresses.flatMap((address) => bounces.get(address) ?? []);
    }
    return coverage;
  } catch {
    return 'away';
  }
}

/** Each row that has the number of one before it, with that one. */
function findTwins(rows: Row[]): Map<Row, { item: Row; destination: string }> {
  const [seen, twins] = [new NumberMap<Row>(), new Map<Row, { item: Row; destination: string }>()];
  for (const row of rows) {
    const twin = seen.find(row, row.spellings);
    if (twin) twins.set(row, twin);
    seen.add(row, row.spellings);
  }
  return twins;
}

function addStop({ command }: Row, stop: RowStop): void {
  command.stops = [...(command.stops ?? []), stop];
}

async function checkSubject(subject: string, rows: Row[], sources: Sources): Promise<RowStop[]> {
  const coverage = await askIndex(subject, rows, sources);
  const isStopped = isWorthWaiting(coverage) && sources.runs !== undefined;

  // Only a new row is asked about. Finding that out takes reads, so it is done for the suspects alone.
  const paired = new Set([...findTwins(rows)].flatMap(([row, { item }]) => [row, item]));
  const suspects = rows.filter((row) => isStopped || row.earlier || row.bounces?.length || paired.has(row));
  const standings = await findStandings(
    suspects.map(({ command }) => command),
    sources,
  );
  const having = (...wanted: string[]): Row[] =>
    suspects.filter((_, at) => wanted.includes(standings[at] ?? ''));
  const fresh = having('new');
  const twins = findTwins([...having('already-recorded', 'waiting', 'retry'), ...fresh]);

  for (const row of fresh) {
    const [number] = row.command.rows;
    const twin = twins.get(row);
    const earlier =
      row.earlier ??
      (twin && {
        facts: twin.item,
        destination: twin.destination,
        fate: `is in row ${twin.item.command.rows[0]}`,
      });
    if (earlier)
      addStop(row, { kind: 'repeated-number', row: number, message: repeatText(row, earlier, REMEDY) });
    for (const bounce of row.bounces ?? []) {
      const column = row.columns[row.addresses.indexOf(bounce.address)];
      addStop(row, { kind: 'bounced-address', row: number, column, message: bounceText(row, bounce) });
    }
  }

  if (coverage === 'whole') return [];
  if (isStopped) {
    const byKind = new Map(fresh.flatMap((row) => listKindsToCheck(row).map((kind) => [kind, row] as const)));
    for (const [kind, row] of byKind) addStop(row, { kind, message: gapText(kind, coverage) });
    return [];
  }
  // A dry run says by itself that it had no config, and an unused store has no past.
  const isSaid = coverage === 'unused' || (!sources.runs && !sources.finder);
  return isSaid ? [] : [{ kind: 'repeated-number', message: gapWarning(coverage) }];
}

/**
 * Adds `repeated-number` and `bounced-address` to the stops of the commands that are new. Returns warnings of what it could
 * not look at.
 */
export async function addHistoryStops(commands: CheckedCommand[], sources: Sources): Promise<RowStop[]> {
  const bySubject = new Map<string, Row[]>();
  for (const command of commands) {
    const { subject, key, workflowId, outgoing } = command;
    if (!outgoing || !listKindsToCheck(outgoing).length) continue;
    const row = { ...outgoing, key, workflowId, command, spellings: spellNumber(outgoing) };
    if (!bySubject.get(subject)?.push(row)) bySubject.set(subject, [row]);
  }
  const warnings: RowStop[] = [];
  for (const [subject, rows] of bySubject) warnings.push(...(await checkSubject(subject, rows, sources)));
  return warnings;
}
