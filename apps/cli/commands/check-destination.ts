import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline/promises';
import { Config, loadConfig } from '../../../config/config';
import { parseJson, readJsonFile } from '../../../config/json-file';
import { type Destination, openDestination } from '../../../destinations/destinations';
import { Trial } from '../../../destinations/trial';
import { createDocuments } from '../../../documents/create-documents';
import { documentSettings } from '../../../documents/settings';
import { DAY, formatDuration } from '../../../protocol/duration';
import { normaliseJson } from '../../../protocol/json';
import { InvalidInputError, isInvalidInput } from '../../../protocol/problems';
import { vaultIn } from '../../../store/sealed-value';
import { ContractCheck } from '../check/contract-check';
import { durationFlag, storeOf, usageError } from '../context';
import { type CliCommand, EXIT, printable, type Result } from '../result';
import { table } from '../table';

/** Below the longest wait that one timer can hold. */
const MAX_REPEAT_AFTER_MS = 24 * DAY;
const LABELS = { held: 'held', broken: 'DID NOT HOLD', unproved: 'not proved', untested: 'not tested' };

function startTrial(destination: Destination, flag = '{}'): Trial {
  const isInline = /^\s*'?\{/.test(flag);
  const params = isInline ? parseJson('usage', '--params', flag) : readJsonFile('params', flag);
  try {
    return new Trial(destination, normaliseJson('params', params));
  } catch (error) {
    if (!isInvalidInput(error)) throw error;
    const advice = {
      field: '--params',
      message: `takes them as JSON or as a file, such as '{"to": "you@example.com"}'`,
    };
    throw new InvalidInputError('params', [...error.problems, advice]);
  }
}

async function confirmed(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) throw usageError('--yes', `is needed with no terminal to ask in. ${question}`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${printable(question)} Go on? [y/N] `).catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Real PDFs that tell whoever finds them what they are, and that no earlier run has sent. */
async function testDocuments(): Promise<[Uint8Array, Uint8Array]> {
  const documents = createDocuments(documentSettings(new Config({})));
  const render = async (): Promise<Uint8Array> => {
    const body = 'This document tests the delivery of documents to you. Please ignore it.';
    const result = await documents.render('letter', {
      title: 'Test document',
      reference: randomUUID(),
      body,
    });
    if (result.status !== 'rendered')
      throw new Error(`The test document could not be made: ${JSON.stringify(result)}`);
    return result.bytes;
  };
  try {
    return [await render(), await render()];
  } finally {
    await documents.close();
  }
}

function report({ name, endpoint, warnings }: Destination, { results, documents }: ContractCheck): Result {
  const has = (result: string): boolean => results.some((check) => check.result === result);
  const verdict = (['broken', 'unproved'] as const).find(has) ?? 'held';
  const sent = documents.map(({ request, reference, withdrawn = false }) => ({
    filename: request.document.filename,
    effectKey: request.effectKey,
    reference,
    withdrawn,
  }));
  const left = sent
    .filter(({ withdrawn }) => !withdrawn)
    .map(({ filename, reference = '' }) => [filename, reference]);
  const advice = {
    held: 'All that could be tested held.',
    unproved: 'Some answers prove nothing. Look at the destination before you rely on this contract.',
    broken:
      'Mend the config, or take what did not hold out of the contract: a false promise can cause a duplicate.',
  };
  const lines = [
    `${name}: ${endpoint}`,
    table(
      results.map(({ check, result, detail }) => [LABELS[result], check, detail]),
      '  ',
    ),
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...(left.length ? ['Test documents left at the destination:', table(left, '  ')] : []),
    advice[verdict],
  ];
  return {
    json: { destination: name, endpoint, verdict, checks: results, warnings, documents: sent },
    text: lines.join('\n'),
    exit: { held: EXIT.done, unproved: EXIT.needsPerson, broken: EXIT.refused }[verdict],
  };
}

export const command: CliCommand<{ yes?: boolean; params?: string; repeatAfter?: string }> = {
  configure(declared) {
    declared
      .argument('<name>', 'a destination of the config')
      .option('--yes', 'send the test documents without asking')
      .option('--params <json or file>', "a delivery's params, such as the recipient of an e-mail")
      .option('--repeat-after <duration>', 'wait this long, and try the first key once more');
  },
  async run([name = ''], options) {
    const config = loadConfig(options.config);
    const destination = await openDestination(
      config,
      name,
      vaultIn(() => storeOf(config)),
    );
    if (!destination) {
      const known = [...config.destinationTypes.keys()].join(', ') || 'none yet';
      throw usageError('NAME', `"${name}" is not in the config; use one of: ${known}`);
    }
    const repeatAfterMs = durationFlag('--repeat-after', options.repeatAfter);
    const limitMs = Math.min(destination.contract.dedupeWindowMs ?? 0, MAX_REPEAT_AFTER_MS);
    if (repeatAfterMs && repeatAfterMs >= limitMs)
      throw usageError(
        '--repeat-after',
        limitMs ? `must be less than ${formatDuration(limitMs)}` : 'needs a contract with "dedupe"',
      );
    const trial = startTrial(destination, options.params);

    const most = ContractCheck.mostDocuments(trial, repeatAfterMs);
    const count = most === 1 ? 'one real test document' : `up to ${most} real test documents`;
    if (!options.yes && !(await confirmed(`This sends ${count} to ${destination.endpoint}.`)))
      return {
        json: { destination: name, verdict: 'declined' },
        text: 'Nothing was sent.',
        exit: EXIT.refused,
      };

    const check = new ContractCheck(trial, await testDocuments(), repeatAfterMs);
    await check.run();
    return report(destination, check);
  },
};
