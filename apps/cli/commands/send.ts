import { dirname } from 'node:path';
import type { Z29cClient } from '../../../client/client';
import { statusInConflict } from '../../../client/errors';
import type { SubmitOptions } from '../../../client/submit';
import { Config, loadConfig } from '../../../config/config';
import { readJsonFile } from '../../../config/json-file';
import { checkCommand } from '../../../delivery/check-command';
import { createPreflight } from '../../../delivery/preflight';
import { createDocuments } from '../../../documents/create-documents';
import { documentSettings } from '../../../documents/settings';
import { type Command, commandDigest, parseCommand } from '../../../protocol/command';
import type { LocalFiles } from '../../../protocol/files';
import { filesOf } from '../../../protocol/files';
import { isOpen } from '../../../protocol/states';
import type { StartResult } from '../../../protocol/status';
import { writeUpload } from '../../../store/uploads';
import { readWrittenCommand } from '../../service/sheets/written-command';
import { configIfAny, durationFlag, statusOf, storeOf, timeFlag, withClient } from '../context';
import { type CliCommand, type CommonOptions, EXIT, oneLine, printable, type Result } from '../result';
import { exitFor, statusText } from '../status-text';

function startResult(json: StartResult, { notBefore }: Partial<Command> = {}): Result {
  switch (json.status) {
    case 'accepted':
    case 'already-accepted': {
      const verb = json.status === 'accepted' ? 'Recorded' : 'Already recorded';
      return {
        json,
        text: `${verb}: ${json.workflowId}\n${notBefore ? `It goes no earlier than ${notBefore}.\n` : ''}Repeating this command is safe until ${json.keyExpiresAt}.`,
      };
    }
    case 'key-conflict': {
      const text = `Key conflict: this key was used for another command (${json.expectedDigest}), and nothing changed.\nRepeat that command, or use a new key for a new request.`;
      return { json, text, exit: EXIT.refused };
    }
    case 'key-expired': {
      const text = `The key expired at ${json.expiredAt}, so this may repeat a request that Temporal has forgotten.\nNothing was sent. Check whether it arrived, and if not, send it with a new key and confirmedAt.`;
      return { json, text, exit: EXIT.refused };
    }
  }
}

/** With no config here, the worker is the first to see the template's data and the destinations. */
async function checksFor(
  client: Z29cClient,
  options: CommonOptions,
  { subject }: Command,
  files: LocalFiles,
): Promise<SubmitOptions> {
  const config = files.size ? loadConfig(options.config) : configIfAny(options);
  if (!config) return {};
  const store = await storeOf(config);
  const documents = createDocuments(documentSettings(config));
  const keepUploads = (): Promise<unknown> =>
    Promise.all([...files.values()].map((content) => writeUpload(store, subject, content, Date.now())));
  const check = createPreflight(config, { store, documents, runs: client });
  return { check: (command) => check(command, keepUploads) };
}

/** On standard error, so that `--json` still prints one value. */
async function printWarnings(command: Command, options: CommonOptions): Promise<void> {
  if (!filesOf(command).some(({ template }) => template)) return;
  const documents = createDocuments(documentSettings(configIfAny(options) ?? new Config({})));
  for (const { field, message } of (await checkCommand({ documents }, command)).warnings)
    process.stderr.write(`${printable(oneLine(`Warning: ${field} ${message}`))}\n`);
}

export const command: CliCommand<{ wait?: boolean; timeout?: string; at?: string }> = {
  configure(declared) {
    declared
      .argument('<command.json>')
      .option('--at <time>', 'send no earlier, such as "2026-12-31 09:00 Europe/Berlin"')
      .option('--wait', 'print the status once it settles or needs a person')
      .option('--timeout <duration>', 'stop waiting after this long, such as 2m');
  },
  async run([file = ''], options) {
    const timeoutMs = durationFlag('--timeout', options.timeout);
    const notBefore = timeFlag('--at', options.at);
    const { command: written, files } = await readWrittenCommand(
      readJsonFile('command', file),
      dirname(file),
    );
    const parsed = notBefore ? parseCommand({ ...written, notBefore }) : written;
    await printWarnings(parsed, options);
    return withClient(async (client) => {
      const result = await client.submit(parsed, await checksFor(client, options, parsed, files));
      if (!options.wait || !('workflowId' in result)) return startResult(result, parsed);

      let status = await statusOf(client, result.workflowId, options);
      if (isOpen(status.state) && !status.archived)
        status = await client.wait(result.workflowId, { timeoutMs }).catch(statusInConflict);
      // Temporal had forgotten the key, and the worker found another command under it in the store.
      if (status.digest && status.digest !== commandDigest(parsed)) {
        return startResult({ status: 'key-conflict', expectedDigest: status.digest });
      }
      return { json: status, text: statusText(status), exit: exitFor(status) };
    });
  },
};
