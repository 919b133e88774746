// Each mutation takes one safety rule out of a copy of the build. The simulation must then find the violation.
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** An edit is a file of the build, text that it holds exactly once, and what to put there. */
export const MUTATIONS = [
  {
    rule: 'the conditional claim',
    violation: 'duplicate',
    edits: [
      [
        'activities/attempt.js',
        'if (await this.journal.tryAppend(claim, this.writer, now))',
        'await this.journal.append(claim, this.writer); if (true)',
      ],
      ['activities/attempt.js', 'this.claimed = entries.length', 'this.claimed = this.journal.length - 1'],
    ],
  },
  {
    rule: 'sticky unknown',
    violation: 'false verdict',
    edits: [
      [
        'protocol/rules/ledger.js',
        'claim.outcome = entry;',
        "claim.outcome = entry; if (entry.outcome.status === 'no-effect') for (const earlier of ledger.claims) earlier.cleared = true;",
      ],
    ],
  },
  {
    rule: 'the window check',
    violation: 'duplicate',
    edits: [['protocol/rules/decide.js', 'Math.max(now, retryAt) > until', 'false']],
  },
  {
    rule: 'the seal',
    violation: 'false verdict',
    edits: [['protocol/rules/decide.js', "do: 'seal',", "do: 'nothing',"]],
  },
  {
    rule: 'absence only after an outcome',
    violation: 'duplicate',
    edits: [
      [
        'protocol/rules/doubt.js',
        '({ outcome }) => outcome && Date.parse(outcome.at)',
        '({ outcome, entry }) => Date.parse((outcome ?? entry).at)',
      ],
    ],
  },
  {
    rule: 'the action key',
    violation: 'action misapplied',
    edits: [['activities/act.js', 'entry.action.key === key', 'false']],
  },
  {
    rule: 'waiting for settle',
    violation: 'duplicate',
    edits: [['protocol/rules/doubt.js', '+ settleMs <= startedAt', '<= startedAt']],
  },
  {
    rule: 'absence only where the contract proves it',
    violation: 'duplicate',
    edits: [['protocol/rules/doubt.js', 'if (!provesAbsence)', 'if (false)']],
  },
  {
    rule: 'the clock skew in settle',
    violation: 'duplicate',
    edits: [
      [
        'protocol/rules/doubt.js',
        'contract.lookup.settleMs + contract.clockSkewMs',
        'contract.lookup.settleMs',
      ],
    ],
  },
  {
    rule: 'the margins of the window',
    violation: 'duplicate',
    edits: [['protocol/rules/doubt.js', ' - contract.clockSkewMs - wholeSendMs', '']],
  },
  {
    rule: 'the send-by check',
    violation: 'forbidden send',
    edits: [['activities/attempt.js', 'clock.now() > sendBy', 'false']],
  },
  {
    rule: 'the weaker contract',
    violation: 'duplicate',
    edits: [['protocol/rules/doubt.js', 'return claims.reduce(', 'return route.contract; claims.reduce(']],
  },
  {
    rule: 'the same request under a key',
    violation: 'changed request',
    edits: [['protocol/rules/doubt.js', 'entry.requestDigest === route.requestDigest', 'true']],
  },
  {
    rule: 'the tombstone check',
    violation: 'duplicate',
    edits: [['activities/attempt.js', "throw new Error('the delivery was erased')", '']],
  },
  {
    rule: "the store's id at every write",
    violation: 'duplicate',
    edits: [
      [
        'store/identity.js',
        'function pinStore(store, beforeBlindWrite) {',
        'function pinStore(store) { return store;',
      ],
    ],
  },
  {
    rule: 'blocking where a worker lacks the destination',
    violation: 'lost intent',
    edits: [
      [
        'protocol/rules/decide.js',
        "return { do: 'wait', for: 'config',",
        "return { do: 'seal', state: 'failed',",
      ],
    ],
  },
  {
    rule: "the step's revision",
    violation: 'action misapplied',
    edits: [['activities/act.js', 'stepRevision !== facts.revision', 'false']],
  },
  {
    rule: 'the stored intent',
    violation: 'duplicate',
    edits: [['activities/prepare.js', 'conflict: differsFrom(intent.digest)', 'conflict: false']],
  },
  {
    rule: 'the whole budget before a review',
    violation: 'needless review',
    edits: [
      [
        'protocol/rules/decide.js',
        'if (tries.length >= route.retry.attempts)',
        'if (tries.length >= route.retry.attempts - 1)',
      ],
    ],
  },
  {
    rule: 'the timer of a blocked step',
    violation: 'lost intent',
    edits: [['activities/step-result.js', "case 'send': {", "case 'send': { if (move.blocked) return {};"]],
  },
  {
    rule: 'the schedule',
    violation: 'forbidden send',
    edits: [['protocol/rules/decide.js', "? 'scheduled' : undefined", '? undefined : undefined']],
  },
  {
    rule: 'the clock skew in a schedule',
    violation: 'forbidden send',
    edits: [['protocol/rules/decide.js', '(route?.contract.clockSkewMs ?? 0)', '0']],
  },
  {
    rule: 'the approval',
    violation: 'forbidden send',
    edits: [['protocol/rules/decide.js', 'if (terms.unapproved)', 'if (false)']],
  },
  {
    rule: 'the digest in an approval',
    violation: 'forbidden send',
    edits: [
      ['activities/approve.js', 'artifactDigest === artifact.digest', 'true'],
      ['delivery/stored-step.js', 'action.artifactDigest === this.delivery.artifact?.digest', 'true'],
    ],
  },
  {
    rule: 'the pause',
    violation: 'forbidden send',
    edits: [['protocol/rules/decide.js', 'if (terms.paused)', 'if (false)']],
  },
  {
    rule: "reading the batch's log after the claim",
    violation: 'forbidden send',
    edits: [
      ['activities/attempt.js', "throw new Error('it was stopped just before it would have gone')", ''],
    ],
  },
  {
    rule: "the batch's cancellation",
    violation: 'forbidden send',
    edits: [['delivery/stored-step.js', '            cancelledBy,', '']],
  },
  {
    rule: 'the timer of a held step',
    violation: 'lost intent',
    edits: [['activities/step-result.js', 'return { summary, inMs: within(inMs) };', 'return { summary };']],
  },
  {
    rule: 'the secret of an unsigned report',
    violation: 'false verdict',
    edits: [['store/report-keys.js', 'own.length === other.length &&', 'true ||']],
  },
  {
    rule: 'writing a report once',
    violation: 'false verdict',
    edits: [
      [
        'delivery/take-report.js',
        '!isNew && positionOf(send.ledger, generation, report) === undefined',
        '!isNew',
      ],
    ],
  },
  {
    rule: "a report's own generation",
    violation: 'stale status',
    edits: [
      [
        'protocol/rules/ledger.js',
        'const { generation, at, report } = entry;',
        'const { at, report } = entry, { generation } = ledger;',
      ],
    ],
  },
  {
    rule: 'announcing a report again when it is repeated',
    violation: 'stale status',
    edits: [['delivery/take-report.js', 'await announce(', 'if (isNew) await announce(']],
  },
  {
    rule: "noticing a store's lost checkpoint",
    violation: 'duplicate',
    edits: [['store/checkpoints.js', 'throw new StoreBehindError();', 'return [];']],
  },
  {
    rule: 'putting the lost time on record',
    violation: 'duplicate',
    edits: [['activities/lost-time.js', 'for (const restore of restores)', 'for (const restore of [])']],
  },
  {
    rule: 'the wait for a report',
    violation: 'needless review',
    edits: [['protocol/rules/decide.js', 'now < until && !ledger.review', 'false']],
  },
  {
    rule: 'announcing late news',
    violation: 'stale status',
    edits: [['activities/step.js', 'runs.refresh(workflowId)', 'Promise.resolve()']],
  },
  {
    rule: "the store's word over the memo's",
    violation: 'two answers',
    edits: [
      ['delivery/load.js', 'isInExpressLane }, run) {', 'isInExpressLane }, run) { if (run) return run;'],
    ],
  },
  {
    rule: 'the state for a bounce',
    violation: 'false verdict',
    edits: [['protocol/reports.js', 'if (!bounces.length)', 'if (true)']],
  },
  {
    rule: 'proof before a fallback',
    violation: 'unproved fallback',
    edits: [
      ['protocol/rules/fallback.js', "seal?.state === 'failed' ?", '(seal = seal ?? ledger.review) ?'],
      [
        'protocol/rules/fallback.js',
        'const { receipts, waiver, seal } =',
        'let { receipts, waiver, seal } =',
      ],
    ],
  },
  {
    rule: 'a bounce for every send before a fallback',
    violation: 'unproved fallback',
    edits: [['protocol/rules/fallback.js', '|| mayHaveArrived ||', '||']],
  },
  {
    rule: "a reviewer's choice of what follows a waiver",
    violation: 'unproved fallback',
    edits: [
      ['protocol/rules/fallback.js', "waiver?.dependants === 'run'", 'waiver'],
      ['protocol/rules/fallback.js', "waiver?.dependants !== 'run'", '!waiver'],
    ],
  },
  {
    rule: 'a run for an express row that bounces',
    violation: 'lost intent',
    edits: [['delivery/take-report.js', 'open.length > 0 &&', 'false &&']],
  },
  {
    rule: 'retrying only what provably had no effect',
    violation: 'duplicate',
    edits: [
      [
        'apps/service/batches/recipients.js',
        'hadNoEffect)(view.state)',
        "hadNoEffect)(view.state) || view.state === 'waived'",
      ],
    ],
  },
];

/** Copies the project's build into `folder`, less the rule. */
export function mutate(project: string, folder: string, { rule, edits }) {
  mkdirSync(folder, { recursive: true });
  symlinkSync(join(project, 'node_modules'), join(folder, 'node_modules'));
  // The build finds its own package by name.
  cpSync(join(project, 'package.json'), join(folder, 'package.json'));
  const build = join(project, 'dist');
  const filter = (path) => path !== join(build, 'web') && !/\.(map|ts)$|workflow-bundle/.test(path);
  cpSync(build, folder, { recursive: true, filter });
  for (const [file, text, replacement] of edits) {
    const parts = readFileSync(join(folder, file), 'utf8').split(text);
    if (parts.length !== 2) {
      throw new Error(
        `To remove ${rule}, ${file} must hold "${text}" once, not ${parts.length - 1} times. Update the mutation.`,
      );
    }
    writeFileSync(join(folder, file), parts.join(replacement));
  }
}
