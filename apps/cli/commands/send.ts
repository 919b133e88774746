import { dirname } from 'node:path';
import { statusInConflict } from '../../../client/errors';
import { readJsonFile } from '../../../config/json-file';
import { checkCommand } from '../../../delivery/check-command';
import { type Command, commandDigest, parseCommand } from '../../../protocol/command';
import { filesOf } from '../../../protocol/files';
import { isOpen } from '../../../protocol/states';
import type { StartResult } from '../../../protocol/status';
import { readWrittenCommand } from '../../service/sheets/written-command';
import { durationFlag, timeFlag } from '../context';
import { type CliCommand, EXIT, type Result, warn } from '../result';
import { exitFor, statusText } from '../status-text';
import { prepareChecks } from '../submit-check';
import { findStatus } from './status';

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

export const command: CliCommand<{ wait?: boolean; timeout?: string; at?: string }> = {
  configure(declared) {
    declared
      .argument('<command.json>')
      .option('--at <time>', 'send no earlier, such as "2026-12-31 09:00 Europe/Berlin"')
      .option('--wait', 'print the status once it settles or needs a person')
      .option('--timeout <duration>', 'stop waiting after this long, such as 2m');
  },
  async run([file = ''], options, context) {
    const timeoutMs = durationFlag('--timeout', options.timeout);
    const notBefore = timeFlag('--at', options.at);
    const { command: written, files } = await readWrittenCommand(
      readJsonFile('command', file),
      dirname(file),
    );
    const parsed = notBefore ? parseCommand({ ...written, notBefore }) : written;
    if (filesOf(parsed).some(({ template }) => template)) {
      const { warnings } = await checkCommand({ documents: context.documents() }, parsed);
      for (const { field, message } of warnings) warn(`${field} ${message}`);
    }
    const client = context.client();
    const checkWith = await prepareChecks(context, files.size > 0);
    const result = await client.submit(parsed, { check: checkWith(files) });
    if (!options.wait || !('workflowId' in result)) return startResult(result, parsed);

    let status = await findStatus(context, result.workflowId);
    if (isOpen(status.state) && !status.archived) {
      status = await client.wait(result.workflowId, { timeoutMs }).catch(statusInConflict);
      // Temporal's copy lacks what only the index knows, such as the document's facts.
      const whole = await findStatus(context, result.workflowId).catch(() => undefined);
      if (whole?.state === status.state) status = whole;
    }
    // Temporal had forgotten the key, and the worker found another command under it in the store.
    if (status.digest && status.digest !== commandDigest(parsed)) {
      return startResult({ status: 'key-conflict', expectedDigest: status.digest });
    }
    return { json: status, text: statusText(status), exit: exitFor(status) };
  },
};
