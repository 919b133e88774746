// A mail system's notice in its own words. It can say that a mail did not arrive, and never that one did.
import { readCause, readSeverity } from '../../protocol/bounce-causes';
import type { Verdict } from '../../protocol/journal';
import { type Entry, listEntries, omitAddresses, splitLines } from './notice-entries';
import { DELAY, GAVE_UP, NOT_DELIVERED, STILL_TRYING, saysSuccess, saysTrouble } from './notice-words';

const ONLY_SOME = /\b(some|one or more|one of|(?<!and )other|all)\b/i;
const POINTS_AT_LIST = /\b(following|these|below|folgenden?)\b|以下|次の/i;
const ROLL_CALL = /\b(sent|addressed) to\b|original recipients/i;

export interface Notice {
  subject: string;
  text: string;
  /** From the header X-Failed-Recipients. */
  failed?: string[];
  /** Its own sender and addressee, in lower case. */
  bystanders?: string[];
}

/** What the last sentence that says anything makes of the list that follows. */
function readHeading(heading: string): 'failed' | 'some failed' | 'fine' | undefined {
  const sentences = heading.split(/[.:;](?= |\.|$)/).filter((sentence) => /\p{L}/u.test(sentence));
  const last = sentences.findLast((each) => saysTrouble(each) || saysSuccess(each) || ROLL_CALL.test(each));
  if (last === undefined) return undefined;
  if (!saysTrouble(last)) return 'fine';
  return POINTS_AT_LIST.test(last) || !ONLY_SOME.test(last) ? 'failed' : 'some failed';
}

const isCleared = ({ place, clause, near, heading }: Entry): boolean =>
  place === 'list'
    ? saysSuccess(near) || (!saysTrouble(near) && readHeading(heading) === 'fine')
    : saysSuccess(clause) || saysSuccess(near);

/** The surest kind of evidence first. The first kind that blames anyone decides. */
const EVIDENCE: ((entry: Entry) => boolean)[] = [
  ({ place, near, heading }) => place === 'list' && (saysTrouble(near) || readHeading(heading) === 'failed'),
  // Commands may be sent ahead of their replies, so one that is followed by a yes and a no blames nobody.
  ({ place, near }) =>
    place === 'reply' || (place === 'command' && saysTrouble(near) && !/\b250\b/.test(near)),
  ({ place, clause }) => place === 'sentence' && saysTrouble(clause) && !ONLY_SOME.test(clause),
];

const nameOf = ({ address }: Entry): string => address.toLowerCase();

/** `isUnclear`: it names someone who may be among those that failed. */
function findBlamed(entries: Entry[], words: string): { blamed: Entry[]; isUnclear: boolean } {
  const suspects = entries.filter((entry) => !isCleared(entry));
  for (const blames of EVIDENCE) {
    const blamed = suspects.filter(blames);
    const names = new Set(blamed.map(nameOf));
    if (blamed.length)
      return {
        blamed,
        isUnclear: suspects.some(
          (entry) => entry.place === 'list' && !names.has(nameOf(entry)) && readHeading(entry.heading),
        ),
      };
  }
  const isAlone = new Set(entries.map(nameOf)).size === 1 && suspects.length === entries.length;
  const isWhole = entries.every(({ place, clause }) => place === 'list' || !ONLY_SOME.test(clause));
  return isAlone && isWhole && !/\b(some|one of)\b/i.test(words)
    ? { blamed: entries, isUnclear: false }
    : { blamed: [], isUnclear: entries.length > 0 };
}

/** The subject is read only up to a colon, after which it may repeat ours. */
function isDelay(subject: string, words: string): boolean {
  const [title = ''] = subject.split(':');
  if (STILL_TRYING.test(words) || DELAY.test(title)) return true;
  return !GAVE_UP.test(words) && (DELAY.test(words) || /\(delay|: delayed$/i.test(subject));
}

/** From the server's code on, if it has one. */
function quote(text: string): string {
  const plain = text.replace(/\s+/g, ' ').trim();
  return /(?<![\w.:/=-])[45]([0-7]\d[ -]|\.\d\.\d{1,3} ).{3,}/.exec(plain)?.[0] ?? plain;
}

/** Whether its words are those of a bounce or a delay, as opposed to any mail that speaks of an error. */
export const saysNotDelivered = ({ subject, text }: Notice): boolean =>
  NOT_DELIVERED.test(`${subject} ${splitLines(text).join(' ')}`);

export function readNotice({ subject, text, failed = [], bystanders = [] }: Notice): Verdict[] {
  const lines = splitLines(text);
  const words = omitAddresses(lines.join(' ').replace(/ +/g, ' '));
  if (!failed.length && !saysTrouble(`${subject} ${words}`) && !isDelay(subject, words)) return [];
  const entries = listEntries(lines, bystanders);
  const found = failed.length ? undefined : findBlamed(entries, words);
  // It says that the mail arrived, with some remark, as a virus scanner does.
  const hasArrived = entries.length ? entries.every(isCleared) : lines.some(saysSuccess);
  if (found && hasArrived && !NOT_DELIVERED.test(`${subject} ${words}`)) return [];

  const status = found && isDelay(subject, words) ? 'deferred' : 'bounced';
  const addresses = found?.blamed.map(({ address }) => address) ?? failed;
  const names = new Map(addresses.map((address) => [address.toLowerCase(), address]));
  const hasEnded = !found || GAVE_UP.test(words);
  const isMixed = !hasEnded && readSeverity(words) === 'permanent';
  const verdicts = [...names].map(([name, recipient]): Verdict => {
    const own = entries.filter((entry) => nameOf(entry) === name);
    const near = own.map((entry) => entry.near).join(' ');
    const said = own.map(({ text }) => text).join(' ');
    // What stands further off may be about another, or be general advice.
    const sources = [near, ...(names.size === 1 && !found?.isUnclear ? [said, words] : [])];
    const quoted = [said, ...sources].find(readSeverity) ?? said;
    return {
      // Beside one that has failed for good, one with a passing fault may still be in the queue.
      status: isMixed && readSeverity(near) === 'temporary' ? 'deferred' : status,
      recipient,
      aliases: own.flatMap(({ origin }) => origin ?? []),
      detail: quote(quoted) || subject,
      cause: sources.map((each) => readCause(each)).find((cause) => cause !== 'unknown') ?? 'unknown',
    };
  });
  if (verdicts.length && !found?.isUnclear) return verdicts;
  const detail = readSeverity(words) && !verdicts.length ? quote(words) : subject;
  const cause = verdicts.length ? 'unknown' : readCause(words);
  return [...verdicts, { status, detail, cause, ...(found?.isUnclear && { unclear: true }) }];
}
