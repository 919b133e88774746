import { upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { DEFINITION_VERSION, MAX_LABEL_CHARACTERS, MEMO_KEY } from '../protocol/names';
import { searchAttributesOf } from '../protocol/present';
import type { Snapshot } from '../protocol/snapshot';

/** Writes the status where it can be read with no worker. Each upsert costs the server a write, so only changes go. */
export function publish(snapshot: Snapshot): void {
  const { memo, searchAttributes } = workflowInfo();
  if (canonical(memo?.[MEMO_KEY]) !== canonical(snapshot)) upsertMemo({ [MEMO_KEY]: snapshot });

  const changed = Object.entries(searchAttributesOf(snapshot)).filter(
    ([name, values]) => JSON.stringify(searchAttributes[name] ?? []) !== JSON.stringify(values),
  );
  if (changed.length) upsertSearchAttributes(Object.fromEntries(changed));
}

/** Field order differs between a snapshot that was just built and one that was parsed. */
const canonical = (value: unknown): string | undefined =>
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
