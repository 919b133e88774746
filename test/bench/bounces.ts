// Compares the reader of bounces with Sisimai on its public corpus. docs/reports.md has the method.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readReport } from '../../destinations/mailbox/read-report';

const [corpus, sisimai, verbose] = process.argv.slice(2);
if (!sisimai) throw new Error('Name a checkout of sisimai/set-of-emails, and one of sisimai/p5-sisimai.');
const files = ['bsd', 'not'].flatMap((name) =>
  readdirSync(join(corpus, 'maildir', name)).map((file) => join(corpus, 'maildir', name, file)),
);
const PERL = `for my $file (@ARGV) { for (@{ Sisimai->rise($file, delivered => 1, vacation => 1) || [] }) {
  print join("\\t", $file, $_->recipient->address, $_->alias, $_->action, $_->reason), "\\n" } }`;
const rows = execFileSync('perl', ['-I', join(sisimai, 'lib'), '-MSisimai', '-e', PERL, ...files], {
  encoding: 'utf8',
})
  .split('\n')
  .map((line) => line.split('\t'));

function sideOf(action, reason) {
  if (reason === 'vacation') return 'none';
  if (reason === 'feedback') return 'complained';
  if (reason === 'delivered' || /^(deliver|relayed|expanded)/.test(action)) return 'delivered';
  return action === 'delayed' ? 'deferred' : 'bounced';
}

async function compare() {
  const tally: Record<string, Record<string, number>> = {};
  for (const file of files) {
    const source = readFileSync(file);
    const expected = rows
      .filter(([name]) => name === file)
      .map(([, address, alias, action, reason]) => ({
        names: [address, alias].map((name) => name.toLowerCase()),
        side: sideOf(action, reason),
      }))
      .filter(({ side }) => side !== 'none');
    const { results = [] } = (await readReport(source)) ?? {};
    const hasPart = /^content-type:\s*message\/delivery-status/im.test(source.toString('latin1'));
    const group = !expected.length ? 'no report' : hasPart ? 'with an RFC 3464 part' : 'other reports';
    const about = ({ names }) =>
      results.filter(({ recipient, aliases = [] }) =>
        [recipient, ...aliases].some((name) => name && names.includes(name.toLowerCase())),
      );
    const side = ({ status }) => (status === 'accepted' ? 'delivered' : status);
    // Sisimai says `delayed` of a mail that its server has given up, and has the odd warning as `failed`.
    const actions = new Set(
      source
        .toString('latin1')
        .toLowerCase()
        .match(/(?<=^action: *)(failed|delayed)/gm),
    );
    const own = actions.size === 1 ? sideOf([...actions][0], '') : undefined;
    const followsOwn = expected.every((one) => about(one).some((said) => side(said) === own));
    const isRight = expected.length
      ? expected.every((one) => about(one).some((said) => side(said) === one.side))
      : !results.length;
    const isFalseProof =
      results.some((said) => side(said) === 'delivered') && !expected.some((one) => one.side === 'delivered');
    const verdict = isRight
      ? 'right'
      : !results.length
        ? 'not recognised'
        : expected.length && expected.every((one) => about(one).length)
          ? followsOwn
            ? 'as its own Action'
            : 'other side'
          : 'other or no recipient';
    tally[group] ??= {
      mails: 0,
      right: 0,
      'as its own Action': 0,
      'other side': 0,
      'other or no recipient': 0,
      'not recognised': 0,
      'false proof': 0,
    };
    tally[group].mails++;
    tally[group][verdict]++;
    tally[group]['false proof'] += Number(isFalseProof);
    if (verbose && (!isRight || isFalseProof))
      console.log(
        [
          group,
          verdict,
          file.split('/').at(-1),
          JSON.stringify(expected),
          JSON.stringify(results).slice(0, 200),
        ].join(' | '),
      );
  }
  console.table(tally);
}
void compare();
