export interface Answer {
  status: number;
  headers?: Record<string, string>;
  body?: string;
}

/** What goes wrong with one request. */
export interface Fault {
  /** False: the request has no effect. True by default. */
  commit?: boolean;
  /** Awaited before the commit. */
  before?(): Promise<unknown>;
  /** Awaited between the commit and the reply. */
  after?(): Promise<unknown>;
  /** `lose` closes the connection instead. By default, the true answer. */
  reply?: 'lose' | Answer;
}

const SLOW_REPLY_MS = 5000;

const NAMED: Record<string, Fault> = {
  ok: {},
  'lose-reply': { reply: 'lose' },
  'lose-request': { commit: false, reply: 'lose' },
  'slow-reply': { after: () => new Promise((resolve) => setTimeout(resolve, SLOW_REPLY_MS).unref()) },
};

export const FAULT_ADVICE = `use ${Object.keys(NAMED).join(', ')}, a status such as 503, or commit-503, with commas between`;

function faultNamed(name: string): Fault | undefined {
  const [, commit, status] = /^(commit-)?([2-5]\d\d)$/.exec(name) ?? [];
  if (status)
    return { commit: Boolean(commit), reply: { status: Number(status), body: 'a fault that was asked for' } };
  return Object.hasOwn(NAMED, name) ? NAMED[name] : undefined;
}

/**
 * The fault for the nth request under a key, from a script such as `lose-reply,409,409`. After the script
 * all goes well, unless it ends in `*`, which repeats its last fault. Nothing if the script is wrong.
 */
export function scriptedFault(script: string, nth: number): Fault | undefined {
  const faults = script
    .replace(/\*$/, '')
    .split(',')
    .map((name) => faultNamed(name.trim()));
  if (faults.includes(undefined)) return undefined;
  return faults[nth - 1] ?? (script.endsWith('*') ? faults.at(-1) : {});
}
