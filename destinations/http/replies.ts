import type { EffectCall, Finding, Outcome } from '../adapter';
import { cannotTell, tryLater } from '../outcomes';
import { parseRetryAfter } from '../retry-after';
import { exchange, type HttpRequest, NothingSentError, type Reply } from './exchange';
import type { HttpLookup, ReferenceSource, ReplyRule } from './settings';

type Meaning = ReplyRule['means'];

const FAILURE_KINDS = { refused: 'refused', 'try-later': 'transient', blocked: 'credentials' } as const;
const USUAL_REFERENCE: ReferenceSource = { field: 'id', header: 'location' };

const header = (reply: Reply, name: string): string | undefined => [reply.headers[name]].flat()[0];

/** Nothing when the body is not whole JSON. */
function parseBody({ text }: Reply): unknown {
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

function readReference(reply: Reply, json: unknown, source = USUAL_REFERENCE): string | undefined {
  const value = source.field && valueAt(json, source.field);
  // An id past 2^53 has lost digits by the time it is parsed, and would name another document.
  if ((typeof value === 'string' && value) || Number.isSafeInteger(value)) return String(value);
  return source.header && header(reply, source.header);
}

const describe = ({ status, text }: Reply, advice?: string): string =>
  `HTTP ${status}${advice ? ` (${advice})` : ''}${text.trim() && `: ${text.trim()}`}`;

/** What an operator must check. These say nothing of one document, and would meet every request alike. */
const SETUP_FAULTS: Record<number, string> = {
  402: "check the account's plan or balance",
  406: 'check the Accept header',
  407: "check the proxy's login",
  411: 'check the url',
  415: "check the body's type",
  421: 'check the url',
  426: 'check the url',
  428: 'check the headers',
};
/** These do too for a send. For a withdrawal they mean that the document is gone, or must stay. */
const SEND_SETUP_FAULTS: Record<number, string> = {
  ...SETUP_FAULTS,
  404: 'check the url',
  405: 'check the url and the method',
  410: 'check the url',
};

function usualMeaning(status: number): Meaning {
  if (status >= 200 && status < 300) return 'accepted';
  if (status === 401 || status === 403) return 'blocked';
  if (status === 408 || status === 425 || status === 429) return 'try-later';
  // 409 may mean that the first request is still at work, and a redirect may follow a success.
  return status >= 400 && status < 500 && status !== 409 ? 'refused' : 'unknown';
}

/** Nothing when no rule fits. */
function statedMeaning(
  { status, complete }: Reply,
  json: unknown,
  rules: readonly ReplyRule[],
): Meaning | undefined {
  const spellings = [String(status), `${Math.floor(status / 100)}xx`];
  for (const { status: patterns, field, equals, means } of rules) {
    if (!patterns.some((pattern) => spellings.includes(pattern))) continue;
    if (!field) return means;
    // The answer is in a body that we cannot read. A whole error page that is not JSON is just an error.
    if (json === undefined && (!complete || usualMeaning(status) === 'accepted')) return 'unknown';
    const value = valueAt(json, field);
    const isSet = Array.isArray(value) ? value.length > 0 : Boolean(value);
    // An object is no value to compare, and one with a field named toString cannot even be made text.
    const isPlain =
      value !== undefined && [value].flat().every((item) => item === null || typeof item !== 'object');
    if (equals ? isPlain && equals.map(String).includes(String(value)) : isSet) return means;
  }
  return undefined;
}

export interface ReplyReading {
  /** The first that fits decides. With none, the status does. */
  replies?: readonly ReplyRule[];
  reference?: ReferenceSource;
  withdrawal?: boolean;
  /** For an API that says more in its reply than rules can read. */
  refine?(outcome: Outcome, json: unknown): Outcome;
}

export function readOutcome(
  reply: Reply,
  { replies = [], reference, withdrawal }: ReplyReading = {},
): Outcome {
  const json = parseBody(reply);
  const stated = statedMeaning(reply, json, replies);
  const advice = stated ? undefined : (withdrawal ? SETUP_FAULTS : SEND_SETUP_FAULTS)[reply.status];
  const meaning = stated ?? (advice ? 'blocked' : usualMeaning(reply.status));
  if (meaning === 'accepted') return { status: 'accepted', reference: readReference(reply, json, reference) };
  const said = {
    message: describe(reply, advice),
    retryAfterMs: parseRetryAfter(header(reply, 'retry-after'), Date.now()),
  };
  if (meaning === 'unknown') return { status: 'unknown', ...said };
  return { status: 'no-effect', kind: FAILURE_KINDS[meaning], ...said };
}

/** Makes a request that may have an effect. It is claimed once the connection stands. */
export async function requestEffect(
  request: HttpRequest,
  call: EffectCall,
  reading: ReplyReading,
): Promise<Outcome> {
  try {
    const reply = await exchange(request, call);
    const outcome = readOutcome(reply, reading);
    return reading.refine?.(outcome, parseBody(reply)) ?? outcome;
  } catch (error) {
    if (error instanceof NothingSentError) return tryLater(error.message);
    throw error;
  }
}

export function readFinding(
  reply: Reply,
  effectKey: string,
  { list, match, reference }: Pick<HttpLookup, 'list' | 'match' | 'reference'>,
): Finding {
  // A search answers "none" with an empty list, so its 404 is a wrong URL.
  if (reply.status === 404 && !list) return { status: 'absent' };
  if (reply.status !== 200) return cannotTell(describe(reply));
  const json = parseBody(reply);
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
    reference: readReference(reply, ours[0], reference),
    ...(ours.length > 1 && { details: { copies: ours.length } }),
  };
}
