// Tries what can be tried of a destination without sending anything, such as a sign-in.
import { MINUTE } from '../protocol/duration';
import { messageOf } from '../protocol/problems';
import type { Destination } from './destinations';

export async function tryAccess({
  adapter,
  redact,
}: Destination): Promise<{ name: string; works: boolean; found: string }[]> {
  return Promise.all(
    Object.entries(adapter.checks ?? {}).map(([name, check]) =>
      check({ signal: AbortSignal.timeout(MINUTE) }).then(
        (found) => ({ name, works: true, found }),
        (error: unknown) => ({ name, works: false, found: redact(messageOf(error)) }),
      ),
    ),
  );
}
