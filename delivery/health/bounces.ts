// The sends of the last day that bounced. They are read from statuses, since workers and gateways both take in reports.
import { DAY } from '../../protocol/duration';
import { bouncesOf } from '../../protocol/reports';
import { IndexUnavailableError, type SearchIndex } from '../../store/index/search-index';
import { type HealthReader, type HealthSources, nameDestination } from './sources';

export interface Bounces {
  steps: number;
  /** Of the deliveries to that destination. */
  share: number;
  commonestCause: string;
}

type Reader = Pick<HealthReader, 'listBounced' | 'countRecorded'>;

function readIndex(index: SearchIndex): Reader {
  const queries =
    require('../../store/index/read-bounces') as typeof import('../../store/index/read-bounces');
  return {
    async *listBounced(since) {
      if ((await index.unread()).length) throw new IndexUnavailableError('The index is still being built.');
      yield* await index.use((engine) => queries.readBounced(engine, since));
    },
    countRecorded: (destination, since) =>
      index.use((engine) => queries.countRecorded(engine, destination, since)),
  };
}

async function count(sources: HealthSources, reader: Reader, since: number): Promise<Map<string, Bounces>> {
  const causes = new Map<string, Map<string, number>>();
  for await (const { steps } of reader.listBounced(since)) {
    for (const step of steps) {
      const [bounce] = bouncesOf(step);
      if (!bounce) continue;
      const [name, cause] = [nameDestination(sources, step.destination), bounce.cause ?? 'unknown'];
      const counts = causes.get(name) ?? new Map<string, number>();
      causes.set(name, counts.set(cause, (counts.get(cause) ?? 0) + 1));
    }
  }
  const bounces = new Map<string, Bounces>();
  for (const [name, counts] of causes) {
    const steps = [...counts.values()].reduce((sum, each) => sum + each);
    const [commonestCause = ''] = [...counts].sort((a, b) => b[1] - a[1]).map(([cause]) => cause);
    bounces.set(name, {
      steps,
      share: steps / Math.max(steps, await reader.countRecorded(name, since)),
      commonestCause,
    });
  }
  return bounces;
}

/** By destination. One that has none is left out. */
export async function readBounces(sources: HealthSources, now: number): Promise<Map<string, Bounces>> {
  const { index, temporal } = sources;
  const since = now - DAY;
  const indexed = index && (await count(sources, readIndex(index), since).catch(() => undefined));
  if (indexed) return indexed;
  const listed = await count(sources, temporal, since);
  if (!listed.size && (await temporal.ranExpressBatch(since)))
    throw new Error('An express batch has run, and only an index can count the bounces of its rows.');
  return listed;
}
