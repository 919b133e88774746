import type { Finding, Outcome } from '../adapter';
import { parseRetryAfter } from '../retry-after';
import type { Reply } from './exchange';
import type { HttpLookup, ReferenceSource, ReplyRule } from './settings';

type Meaning = ReplyRule['means'];

const FAILURE_KINDS = { refused: 'refused', 'try-later': 'transient', blocked: 'credentials' } as const;
const USUAL_REFERENCE: ReferenceSource = { field: 'id', header: 'location' };

const header = (reply: Reply, name: string): string | undefined => [reply.headers[name]].flat()[0];

/** Nothing when the body is not whole JSON. */
function jsonOf({ text }: Reply): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function valueAt(json: unknown, path: string): unknown {
  const step = (value: unknown, name: string): unknown =>
    value && typeof value === 'object' && Object.hasOwn(value, name) ? Reflect.get(value, name) : undefined;
  return path === '.' ? json : path.split('.').reduce(step, json);
}

function referenceOf(reply: Reply, json: unknown, source = USUAL_REFERENCE): string | undefined {
  const value = source.field && valueAt(json, source.field);
  // An id past 2^53 has lost digits by the time it is parsed, and would name another document.
  if ((typeof value === 'string' && value) || Number.isSafeInteger(value)) return String(value);
  return source.header && header(reply, source.header);
}

const describe = ({ status, text }: Reply): string => `HTTP ${status}${text.trim() && `: ${text.trim()}`}`;

function usualMeaning(status: number): Meaning {
  if (status >= 200 && status < 300) return 'accepted';
  if (status === 401 || status === 403) return 'blocked';
  if (status === 408 || status === 425 || status === 429) return 'try-later';
  // 409 may mean that the first request is still at work, and a redirect may follow a success.
  return status >= 400 && status < 500 && status !== 409 ? 'refused' : 'unknown';
}

function meaningOf({ status, complete }: Reply, json: unknown, rules: readonly ReplyRule[]): Meaning {
  const spellings = [String(status), `${Math.floor(status / 100)}xx`];
  for (const { status: patterns, field, equals, means } of rules) {
    if (!patterns.some((pattern) => spellings.includes(pattern))) continue;
    if (!field) return means;
    // The answer is in a body that we cannot read. A whole error page that is not JSON is just an error.
    if (json === undefined && (!complete || usualMeaning(status) === 'accepted')) return 'unknown';
    const value = valueAt(json, field);
    const isSet = Array.isArray(value) ? value.length > 0 : Boolean(value);
    if (equals ? value !== undefined && equals.map(String).includes(String(value)) : isSet) return means;
  }
  return usualMeaning(status);
}

export interface ReplyReading {
  /** The first that fits decides. With none, the status does. */
  replies?: readonly ReplyRule[];
  reference?: ReferenceSource;
}

export function outcomeOf(reply: Reply, { replies = [], reference }: ReplyReading = {}): Outcome {
  const json = jsonOf(reply);
  const meaning = meaningOf(reply, json, replies);
  if (meaning === 'accepted') return { status: 'accepted', reference: referenceOf(reply, json, reference) };
  const said = {
    message: describe(reply),
    retryAfterMs: parseRetryAfter(header(reply, 'retry-after'), Date.now()),
  };
  if (meaning === 'unknown') return { status: 'unknown', ...said };
  return { status: 'no-effect', kind: FAILURE_KINDS[meaning], ...said };
}

const cannotTell = (message: string): Finding => ({ status: 'cannot-tell', message });

export function findingOf(
  reply: Reply,
  effectKey: string,
  { list, match, reference }: Pick<HttpLookup, 'list' | 'match' | 'reference'>,
): Finding {
  // A search answers "none" with an empty list, so its 404 is a wrong URL.
  if (reply.status === 404 && !list) return { status: 'absent' };
  if (reply.status !== 200) return cannotTell(describe(reply));
  const json = jsonOf(reply);
  if (!list && Array.isArray(json))
    return cannotTell('the look-up answered with a list; set "list" and "match" in contract.lookup');
  const items = list ? valueAt(json, list) : [json];
  if (!Array.isArray(items)) return cannotTell(`the look-up's answer has no list at "${list}"`);
  if (!items.length) return { status: 'absent' };

  // A server that stores the header as it came keeps a quoted key's quotes.
  const keys: unknown[] = [effectKey, `"${effectKey}"`];
  const ours = items.filter((item) => !match || keys.includes(valueAt(item, match)));
  if (!ours.length) return cannotTell(`the look-up answered with other documents: "${match}" is not our key`);
  return {
    status: 'found',
    reference: referenceOf(reply, ours[0], reference),
    ...(ours.length > 1 && { details: { copies: ours.length } }),
  };
}
