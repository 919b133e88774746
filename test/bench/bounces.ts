// Compares the reader of bounces with Sisimai on its public corpus. destinations/mailbox/README.md has the method.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { readReport } from '../../destinations/mailbox/read-report';
import { blamesAddress } from '../../protocol/bounce-causes';

const [corpus, sisimai, listedHalf] = process.argv.slice(2);
if (!sisimai) throw new Error('Name a checkout of sisimai/set-of-emails, and one of sisimai/p5-sisimai.');
const files = ['bsd', 'not'].flatMap((name) =>
  readdirSync(join(corpus, 'maildir', name)).map((file) => join(corpus, 'maildir', name, file)),
);
const PERL = `for my $file (@ARGV) { for (@{ Sisimai->rise($file, delivered => 1, vacation => 1) || [] }) {
  print join("\\t", $file, $_->recipient->address, $_->alias, $_->action, $_->reason), "\\n" } }`;
const rows = execFileSync('perl', ['-X', '-I', join(sisimai, 'lib'), '-MSisimai', '-e', PERL, ...files], {
  encoding: 'utf8',
})
  .split('\n')
  .map((line) => line.split('\t'));

const VERDICTS = ['right', 'as the mail says', 'other side', 'other or no recipient', 'not recognised'];
const FAULTS = ['false proof', 'blames another', 'called dead', 'dead by us alone'];
/** Sisimai's reasons that lie in the address. */
const DEAD = /^(userunknown|hostunknown|hasmoved|suspend|filtered|notaccept|suppressed)$/;

function sideOf(action, reason = '') {
  if (reason === 'vacation') return 'none';
  if (reason === 'feedback') return 'complained';
  if (reason === 'delivered' || /^(deliver|relayed|expanded)/.test(action)) return 'delivered';
  return action === 'delayed' ? 'deferred' : 'bounced';
}

/**
 * Sisimai says `delayed` of a mail that its server has given up, and `failed` of some warnings. So the mail's own
 * label is read too: its `Action`, or else its subject.
 */
function readOwnSide(text: string) {
  const actions = new Set(text.match(/(?<=^action: *)(failed|delayed)/gm));
  if (actions.size) return actions.size === 1 ? sideOf([...actions][0]) : undefined;
  const subject = /^subject:.*/m.exec(text)?.[0] ?? '';
  if (/delay|warning/.test(subject)) return 'deferred';
  return /fail|undeliver|returned/.test(subject) ? 'bounced' : undefined;
}

async function judge(file: string) {
  const source = readFileSync(file);
  const text = source.toString('latin1').toLowerCase();
  const expected = rows
    .filter(([name]) => name === file)
    .map(([, address, alias, action, reason]) => ({
      names: [address, alias].map((name) => name.toLowerCase()),
      side: sideOf(action, reason),
      reason,
    }))
    .filter(({ side }) => side !== 'none');
  const { results = [] } = (await readReport(source)) ?? {};
  const isAbout = ({ names }, { recipient = '', aliases = [] as string[] }) =>
    [recipient, ...aliases].some((name) => name && names.includes(name.toLowerCase()));
  const side = ({ status }) => (status === 'accepted' ? 'delivered' : status);
  const isEach = (test) =>
    expected.every((one) => results.some((said) => isAbout(one, said) && test(one, said)));
  const own = readOwnSide(text);
  const fits = [
    expected.length ? isEach((one, said) => side(said) === one.side) : !results.length,
    expected.length && isEach((_, said) => side(said) === own),
    expected.length && isEach(() => true),
    results.length,
    true,
  ];
  const bounces = expected.length
    ? results.filter((said) => said.status === 'bounced' && said.recipient)
    : [];
  const dead = bounces.filter(blamesAddress);
  const faults = [
    results.some((said) => side(said) === 'delivered') && !expected.some((one) => one.side === 'delivered'),
    bounces.some((said) => !expected.some((one) => isAbout(one, said))),
    dead.length,
    dead.some((said) => expected.some((one) => isAbout(one, said) && !DEAD.test(one.reason))),
  ];
  const hasPart = /^content-type:\s*message\/delivery-status/m.test(text);
  return {
    // By its bytes, so that neither half follows from the names of the files.
    half: Number.parseInt(createHash('sha256').update(source).digest('hex')[1], 16) % 2 ? 'B' : 'A',
    group: !expected.length ? 'no report' : hasPart ? 'with an RFC 3464 part' : 'other reports',
    marks: [VERDICTS[fits.findIndex(Boolean)], ...FAULTS.filter((_, index) => faults[index])],
    evidence: JSON.stringify([expected, results]).slice(0, 600),
  };
}

async function compare() {
  const tally: Record<string, Record<string, number>> = {};
  for (const file of files) {
    const { half, group, marks, evidence } = await judge(file);
    for (const row of [`${group}, ${half}`, group]) {
      tally[row] ??= Object.fromEntries(['mails', ...VERDICTS, ...FAULTS].map((name) => [name, 0]));
      for (const mark of ['mails', ...marks]) tally[row][mark]++;
    }
    const notable = marks.filter((mark) => mark !== 'right' && mark !== 'called dead');
    if (half === listedHalf && notable.length) console.log([basename(file), notable, evidence].join(' | '));
  }
  console.table(Object.fromEntries(Object.entries(tally).sort()));
}
void compare();
