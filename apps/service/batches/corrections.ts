// Whether someone has corrected a row, so that a retry would send its document a second time.
import { retryKey, workflowIdOf } from '../../../protocol/identity';
import { FIRST_DEFINITION } from '../../../protocol/names';
import type { Status } from '../../../protocol/status';
import { readCorrections } from '../../../store/corrections';
import { readIntent } from '../../../store/records';
import type { Finder } from '../finder';
import type { RecordedAttempt } from './retry';

type Listed = AsyncIterable<Pick<Status, 'workflowId' | 'subject' | 'corrects'>>;

/** The workflow IDs of the corrections among them, by the delivery that each corrects. */
async function byCorrected(statuses: Listed, subject: string): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  for await (const { corrects, workflowId, ...status } of statuses) {
    if (corrects && status.subject === subject)
      found.set(corrects, [...(found.get(corrects) ?? []), workflowId]);
  }
  return found;
}

/** For one plan. Each of Temporal's lists is read at most once for a subject, and only if a row could be retried. */
export class Corrections {
  private readonly lists = new Map<string, Promise<Map<string, string[]>>>();

  constructor(private readonly finder: Finder) {}

  async exist(
    { subject, key }: { subject: string; key: string },
    attempts: RecordedAttempt[],
  ): Promise<boolean> {
    const { finder } = this;
    const ids = attempts.map(({ workflowId }) => workflowId);
    // Before the store, since a correction leaves this list only once its record is there.
    const listed = await this.inList('unstored', subject, ids, async () =>
      finder.sources.runs.list('recorded', subject),
    );
    // A correction by 0.2.0 left no record, and can only be of a delivery that 0.2.0 accepted.
    if (attempts.some(({ snapshot }) => snapshot.definition === FIRST_DEFINITION)) {
      const all = async (): Promise<Listed> => (await finder.matching({ subject })).statuses;
      listed.push(
        ...(await (finder.index ? finder.correctionsOf(ids) : this.inList('all', subject, ids, all))),
      );
    }
    const recorded = await readCorrections(finder.store, ids);
    // Someone else may be making this very retry. If it has a record and no intent, it went and was erased.
    const next = workflowIdOf(subject, retryKey(key, attempts.length));
    if (recorded.includes(next) && !(await readIntent(finder.store, next))) return true;
    return [...listed, ...recorded].some((id) => id !== next && !ids.includes(id));
  }

  private async inList(
    name: string,
    subject: string,
    ids: string[],
    read: () => Promise<Listed>,
  ): Promise<string[]> {
    const key = `${name} ${subject}`;
    const list = this.lists.get(key) ?? read().then((statuses) => byCorrected(statuses, subject));
    this.lists.set(key, list);
    const found = await list;
    return ids.flatMap((id) => found.get(id) ?? []);
  }
}
