import { z } from 'zod';
import { parseRetryAfter } from '../../../protocol/backoff';
import type { Finding, Outcome } from '../adapter';
import type { Reply } from './exchange';

// An id past 2^53 has lost digits by the time it is parsed, and would name another document.
const receiptBody = z.object({ id: z.union([z.string().min(1), z.int()]) });

const header = (reply: Reply, name: string): string | undefined => [reply.headers[name]].flat()[0];

function referenceOf(reply: Reply): string | undefined {
  try {
    return String(receiptBody.parse(JSON.parse(reply.text)).id);
  } catch {
    return header(reply, 'location');
  }
}

const describe = ({ status, text }: Reply): string => `HTTP ${status}${text.trim() && `: ${text.trim()}`}`;

export function outcomeOf(reply: Reply): Outcome {
  const { status } = reply;
  if (status >= 200 && status < 300) return { status: 'accepted', reference: referenceOf(reply) };
  const said = {
    message: describe(reply),
    retryAfterMs: parseRetryAfter(header(reply, 'retry-after'), Date.now()),
  };
  if (status === 401 || status === 403) return { status: 'no-effect', kind: 'credentials', ...said };
  if (status === 408 || status === 425 || status === 429)
    return { status: 'no-effect', kind: 'transient', ...said };
  // 409 may mean that the first request is still at work, and a redirect may follow a success.
  if (status >= 400 && status < 500 && status !== 409)
    return { status: 'no-effect', kind: 'refused', ...said };
  return { status: 'unknown', ...said };
}

export function findingOf(reply: Reply): Finding {
  if (reply.status === 200) return { status: 'found', reference: referenceOf(reply) };
  return reply.status === 404 ? { status: 'absent' } : { status: 'cannot-tell', message: describe(reply) };
}
