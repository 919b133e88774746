import { patched, upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { abridge, MAX_MEMO_STEPS_BYTES } from '../protocol/abridge';
import { DEFINITION_VERSION, MAX_LABEL_CHARACTERS, MEMO_KEY } from '../protocol/names';
import { listAttributeUpdates } from '../protocol/search-attributes';
import type { Snapshot } from '../protocol/snapshot';

/** Writes the status where it can be read with no worker. Each upsert costs the server a write, so only changes go. */
export function publish(snapshot: Snapshot): void {
  const { memo, typedSearchAttributes } = workflowInfo();
  const wanted = makeMemo(snapshot);
  if (canonical(memo?.[MEMO_KEY]) !== canonical(wanted)) upsertMemo({ [MEMO_KEY]: wanted });

  const changed = listAttributeUpdates(snapshot).filter(
    ({ key, value }) => JSON.stringify(typedSearchAttributes.get(key) ?? null) !== JSON.stringify(value),
  );
  if (changed.length) upsertSearchAttributes(changed);
}

export function makeMemo(snapshot: Snapshot): Snapshot {
  const steps = abridge(snapshot.steps, MAX_MEMO_STEPS_BYTES);
  const isCut = steps.some((step, index) => step !== snapshot.steps[index]);
  return isCut && patched('abridged-memo') ? { ...snapshot, steps } : snapshot;
}

/** Field order differs between a snapshot that was just built and one that was parsed. */
export const canonical = (value: unknown): string | undefined =>
  JSON.stringify(value, (_, item) =>
    item && typeof item === 'object' && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );

/** What the run knows before the store has answered: its memo, or for a plain start next to nothing. */
export function startingSnapshot(command: unknown): Snapshot {
  const { memo, startTime } = workflowInfo();
  const carried = memo?.[MEMO_KEY] as Snapshot | undefined;
  if (carried?.v === 1 && Array.isArray(carried.steps)) return carried;
  const label = (name: string): string => {
    const value = (command as Record<string, unknown> | null | undefined)?.[name];
    return typeof value === 'string' && value.length <= MAX_LABEL_CHARACTERS ? value : '';
  };
  const at = startTime.toISOString();
  return {
    v: 1,
    definition: DEFINITION_VERSION,
    digest: '',
    subject: label('subject'),
    key: label('key'),
    state: 'recorded',
    recordedAt: at,
    keyExpiresAt: at,
    steps: [],
  };
}
