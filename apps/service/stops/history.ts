// What has gone before, as far as the stops ask: which numbers went where, and which addresses are dead.
import pMap from 'p-map';
import { findDeadAddresses, PARALLEL_READS } from '../../../delivery/index/rows';
import { loadDelivery } from '../../../delivery/load';
import { listFallbacks } from '../../../protocol/fallbacks';
import { splitRetryKey } from '../../../protocol/identity';
import type { StepView } from '../../../protocol/snapshot';
import { hadNoEffect } from '../../../protocol/states';
import type { Coverage, Outgoing } from '../../../protocol/stops';
import { runText } from '../../../protocol/words/batches';
import { type Bounce, describeEarlier, type Earlier } from '../../../protocol/words/stops';
import { BatchRows } from '../../../store/batch-rows';
import type { TaggedRow } from '../../../store/index/read-tagged';
import { addressTag, isSameNumber, numberTag, spellNumber } from '../../../store/index/tags';
import { nameRun, readLiveParts } from '../../../store/waiting-rows';
import { readLabels } from '../batches/label';
import type { Finder } from '../finder';

const TAGS_AT_ONCE = 2000;

const queries = (): typeof import('../../../store/index/read-tagged') =>
  require('../../../store/index/read-tagged');

/** A document that is about to be sent. The form's has no key yet. */
export interface Candidate extends Pick<Outgoing, 'title' | 'number' | 'destinations'> {
  key?: string;
  workflowId?: string;
}

/** A row that a batch holds and has yet to release, so that the index lacks it. */
interface WaitingRow extends Candidate {
  key: string;
  workflowId: string;
  /** Such as "run 2 of k.csv". */
  where: string;
}

/** A key's retries are the same delivery to whoever sent it. */
const isOwn = ({ key }: Candidate, other: string): boolean =>
  key !== undefined && splitRetryKey(key)[0] === splitRetryKey(other)[0];

/** Documents in memory, by their numbers and destinations. */
export class NumberMap<Item extends Candidate & { key: string }> {
  private readonly items = new Map<string, { item: Item; spellings: string[] }[]>();

  add(item: Item, spellings = spellNumber(item)): void {
    for (const destination of item.destinations) {
      for (const spelling of spellings) {
        const place = `${destination} ${spelling}`;
        if (!this.items.get(place)?.push({ item, spellings })) this.items.set(place, [{ item, spellings }]);
      }
    }
  }

  /** The first that takes the candidate's number to one of its destinations, under another key. */
  find(candidate: Candidate, ours = spellNumber(candidate)): { item: Item; destination: string } | undefined {
    for (const destination of candidate.destinations) {
      for (const spelling of ours) {
        const found = this.items
          .get(`${destination} ${spelling}`)
          ?.find(({ item, spellings }) => isSameNumber(ours, spellings) && !isOwn(candidate, item.key));
        if (found) return { item: found.item, destination };
      }
    }
    return undefined;
  }
}

/** For each candidate, a row that waits with its number. */
export async function findWaiting(
  { sources }: Finder,
  subject: string,
  candidates: Candidate[],
): Promise<(Earlier | undefined)[]> {
  const rows = new NumberMap<WaitingRow>();
  for await (const part of readLiveParts(sources.store, subject)) {
    const released = await new BatchRows(sources.store, subject, part.add.rows).released();
    for (let chunk = 0; chunk < part.add.chunks; chunk++) {
      for (const label of released.has(chunk) ? [] : await readLabels(sources, part, chunk))
        rows.add({ ...label, where: runText(nameRun(part)) });
    }
  }
  return candidates.map((candidate) => {
    const found = rows.find(candidate);
    return (
      found && { facts: found.item, destination: found.destination, fate: `waits in ${found.item.where}` }
    );
  });
}

/** A row does not say which of its steps had the address, so none may have bounced or gone earlier. */
function hasAllArrivedAfter(steps: StepView[], time: string): boolean {
  const sent = steps.filter(({ receipt }) => receipt);
  return (
    sent.length > 0 && sent.every(({ state, receipt }) => state !== 'bounced' && (receipt?.at ?? '') > time)
  );
}

const mayYetGo = ({ state, standbyUntil }: StepView): boolean =>
  state === 'standby' && !(Date.parse(standbyUntil ?? '') < Date.now());

export const canAsk = (coverage: Coverage): boolean => ['whole', 'behind', 'unfinished'].includes(coverage);

/** One subject's. Its methods throw while the index is away. */
export class History {
  constructor(
    private readonly finder: Finder,
    private readonly subject: string,
  ) {}

  /** For each candidate, a delivery that has taken its number to one of its destinations, or may yet. */
  async findRepeats(
    candidates: Candidate[],
    spelt = candidates.map(spellNumber),
  ): Promise<(Earlier | undefined)[]> {
    const tags = candidates.map(({ destinations }, index) =>
      destinations.flatMap((to) => (spelt[index] ?? []).map((each) => numberTag(this.subject, to, each))),
    );
    const rows = await this.read(tags.flat(), ['failed', 'cancelled']);
    return candidates.map((candidate, index) => {
      for (const { workflowId, parse } of (tags[index] ?? []).flatMap((tag) => rows.get(tag) ?? [])) {
        // A sheet that is run again finds each of its own rows, which are not worth parsing.
        const row = workflowId === candidate.workflowId ? undefined : parse();
        if (!row || isOwn(candidate, row.snapshot.key)) continue;
        const { snapshot, facts } = row;
        if (!isSameNumber(spelt[index] ?? [], spellNumber(facts))) continue;
        for (const own of snapshot.steps) {
          const { destination } = own;
          const step =
            [own, ...listFallbacks(own, snapshot.steps)].findLast(
              ({ state }) => !hadNoEffect(state) && state !== 'standby',
            ) ?? (mayYetGo(own) ? own : undefined);
          if (!step || !candidate.destinations.includes(destination)) continue;
          const way = step.destination === destination ? '' : `, by “${step.destination}”`;
          return { workflowId, facts, destination, fate: describeEarlier(snapshot, step, facts) + way };
        }
      }
      return undefined;
    });
  }

  /** Those of these bare addresses that have bounced for good, and have taken no mail since. */
  async findBounces(addresses: string[]): Promise<Map<string, Bounce>> {
    const tags = [...new Set(addresses)].map((address) => ({
      address,
      dead: addressTag(this.subject, address, 'dead'),
    }));
    const dead = await this.read(tags.map(({ dead }) => dead));
    const suspects = tags
      .filter((each) => dead.has(each.dead))
      .map((each) => ({ ...each, taken: addressTag(this.subject, each.address, 'taken') }));
    const taken = await this.read(suspects.map(({ taken }) => taken));
    const bounces = new Map<string, Bounce>();
    const verify = async ({ address, ...tag }: (typeof suspects)[number]): Promise<void> => {
      const bounced = dead.get(tag.dead) ?? [];
      const bounce = await this.loadBounce(address, bounced);
      if (!bounce) return;
      const hasArrivedSince = ({ workflowId, parse }: TaggedRow): boolean =>
        !bounced.some((row) => row.workflowId === workflowId) &&
        hasAllArrivedAfter(parse()?.snapshot.steps ?? [], bounce.at);
      if (!taken.get(tag.taken)?.some(hasArrivedSince)) bounces.set(address, bounce);
    };
    await pMap(suspects, verify, { concurrency: PARALLEL_READS });
    return bounces;
  }

  /** A row does not hold all of its recipients, so the store says. */
  private async loadBounce(address: string, rows: TaggedRow[]): Promise<Bounce | undefined> {
    for (const { workflowId } of rows) {
      const loaded = await loadDelivery(this.finder.sources, workflowId);
      if (!loaded || 'erasedAt' in loaded) continue;
      const found = findDeadAddresses(loaded.command, loaded.snapshot).find(
        (each) => each.address === address,
      );
      if (found) return { ...found, workflowId };
    }
    return undefined;
  }

  private async read(tags: string[], last?: string[]): Promise<Map<string, TaggedRow[]>> {
    const found = new Map<string, TaggedRow[]>();
    for (let from = 0; from < tags.length; from += TAGS_AT_ONCE) {
      const some = tags.slice(from, from + TAGS_AT_ONCE);
      const rows = await this.finder.inTurn(this.subject, (engine) =>
        queries().readTagged(engine, some, last),
      );
      for (const [tag, all] of rows) {
        const own = all.filter(({ subject }) => subject === this.subject);
        if (own.length) found.set(tag, own);
      }
    }
    return found;
  }
}
