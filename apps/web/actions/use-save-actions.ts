import { useState } from 'react';
import { useCapabilities } from '../api/queries';
import { useSession } from '../api/session';
import { type ActionOrder, saveActions } from '../outbox/outbox';

export const waitsInOutbox = ({ label }: { label: string }): string =>
  `“${label}” is in your outbox, waiting for an answer.`;

/** `save` puts each action in the outbox under a new key, and says whether all are there. `trouble` says why not. */
export function useSaveActions(): { save(orders: ActionOrder[]): Promise<boolean>; trouble?: string } {
  const { id } = useSession();
  const keyWindowMs = useCapabilities().data?.keyWindowMs ?? 0;
  const [trouble, setTrouble] = useState<string>();

  async function save(orders: ActionOrder[]): Promise<boolean> {
    const troubles = await saveActions(id, orders, keyWindowMs).then(
      (waiting) =>
        waiting.map((entry) => `Nothing new was saved for ${entry.title}: ${waitsInOutbox(entry)}`),
      () => [
        'Nothing was sent, since this browser could not save it first. Allow this site to store data, or free some space.',
      ],
    );
    setTrouble(troubles.join(' ') || undefined);
    return !troubles.length;
  }
  return { save, trouble };
}
