// The addresses in a notice, each with the words that are about it.
import { anyOf } from '../../protocol/any-of';
import { readSeverity } from '../../protocol/bounce-causes';
import { ADDRESS, MAX_LINE_CHARACTERS, MAX_RECIPIENTS } from './addresses';

export const MAX_NOTICE_CHARACTERS = 20_000;
/** A notice may name each recipient several times. */
const MAX_ENTRIES = 4 * MAX_RECIPIENTS;

/** Where the returned mail begins. */
const COPY = anyOf(
  /^(x-)?(received|return-path|message-id|dkim-signature):|^from [^ @]{1,64}@\S{1,250} (mon|tue|wed|thu|fri|sat|sun) /,
  /^\W{0,80}(original|returned|unsent) (message|mail)( headers| info| follows)?\W{0,80}$/,
);
/** These may also stand in an introduction, before any address. */
const MENTIONS_COPY = /\b(copy|header) of (the|your) (original )?message|message headers follow/i;
const HEADER = /^(to|cc|bcc|from|reply-to|subject|an|von|betreff|(original )?sender( address)?) ?:/i;
/** In `ana@example.com <bo@example.com>`, the first is only a name, and the mail went to the second. */
const ADDRESS_AS_NAME = /^"?[^\s<>@]{1,64}@[^\s<>@]{1,250} (?=<[^\s<>@:]{1,64}@)/;
const CLAUSE_END = /(?<=[a-z][.;]) (?=\w)| (?=but\b|however\b)/;
const NEW_LIST = /\b(following|these) (address|recipient)|\b(delivered|failed)( to| for)?:$/i;

// These match what stands just before an address.
const LIST_MARK = /^[\W\d]{0,12}(([a-z]{1,12} ){0,2}(recipient|address):\W{0,3})?$/i;
const COMMAND = /rcpt to:? ?<?$/i;
const BYSTANDER = /\b(from|by|contact|sender|f=)\W{0,4}$/i;
const ORIGIN = /\b(generated|expanded) from\W{0,4}$/i;

export interface Entry {
  address: string;
  /** It begins a line, is in a server's reply or in the command before one, is alone in a sentence, or is one of several. */
  place: 'list' | 'reply' | 'command' | 'sentence' | 'crowd';
  /** The notice's words before it, but for those about other listed addresses. */
  heading: string;
  /** Its own clause, and from there to the end of its paragraph or the next address. Neither holds an address. */
  clause: string;
  near: string;
  /** As it was written, up to the next address. */
  text: string;
  /** The list or alias that led to it. */
  origin?: string;
}

/** The notice's own lines, with no quote marks. The headers that it repeats name every recipient, good or bad. */
export function splitLines(text: string): string[] {
  const lines: string[] = [];
  let isHeader = false;
  let hasAddress = false;
  for (const whole of text.slice(0, MAX_NOTICE_CHARACTERS).split('\n')) {
    const line = whole
      .slice(0, MAX_LINE_CHARACTERS)
      .replace(/^[>\s]+/, '')
      .replace(/\s+/g, ' ')
      .replace(ADDRESS_AS_NAME, '')
      .trimEnd();
    if (COPY.test(line) || (hasAddress && MENTIONS_COPY.test(line))) break;
    isHeader ||= HEADER.test(line);
    if (!isHeader) lines.push(line);
    hasAddress ||= !isHeader && line.includes('@');
    isHeader &&= line.endsWith(',');
  }
  return lines;
}

export const omitAddresses = (text: string): string =>
  text.includes('@') ? text.replace(ADDRESS, '') : text;

function findPlace(before: string, opensLine: boolean, isAlone: boolean): Entry['place'] {
  if (opensLine && LIST_MARK.test(before)) return readSeverity(before) ? 'reply' : 'list';
  if (!isAlone) return 'crowd';
  if (COMMAND.test(before)) return 'command';
  return readSeverity(before) ? 'reply' : 'sentence';
}

/** `bystanders`, in lower case, are the notice's own sender and addressee. They count only at the head of a list. */
export function listEntries(lines: string[], bystanders: string[]): Entry[] {
  const entries: Entry[] = [];
  let heading = '';
  /** The entry whose paragraph this still is. */
  let open: Entry | undefined;

  function readClause(clause: string, opensLine: boolean): void {
    const words = omitAddresses(clause);
    const named = new Map<string, [address: string, before: string]>();
    for (const { 0: address, index } of words === clause ? [] : clause.matchAll(ADDRESS)) {
      const [name, before] = [address.toLowerCase(), clause.slice(Math.max(0, index - 80), index)];
      const isBystander =
        bystanders.includes(name) && (open || findPlace(before, opensLine, true) !== 'list');
      if (open && ORIGIN.test(before)) open.origin = address;
      else if (!isBystander && !BYSTANDER.test(before) && !named.has(name))
        named.set(name, [address, before]);
    }
    if (!named.size && NEW_LIST.test(clause)) open = undefined;
    for (const [address, before] of named.values()) {
      const place = findPlace(before, opensLine, named.size === 1);
      // A reply that is quoted under a listed address is about that one, however it spells it.
      if ((open?.place === 'list' && place !== 'list') || entries.length >= MAX_ENTRIES) continue;
      open = { address, place, heading, clause: words, near: '', text: '' };
      entries.push(open);
    }
    const last = entries.at(-1);
    if (last && last.text.length < MAX_LINE_CHARACTERS) {
      last.text += ` ${clause}`;
      if (open) open.near += ` ${words}`;
    }
    if (open?.place !== 'list') heading = `${heading} ${words}`.slice(-MAX_LINE_CHARACTERS);
  }

  for (const line of lines) {
    for (const [index, clause] of line ? line.split(CLAUSE_END).entries() : []) readClause(clause, !index);
    if (!line) heading = `${heading}.`.slice(-MAX_LINE_CHARACTERS);
    // A reply goes on only after a code with a dash.
    if (!line || (open?.place === 'reply' && !/\b\d{3}-/.test(line))) open = undefined;
  }
  return entries;
}
