import { writeFile } from 'node:fs/promises';
import { documentSettings } from '../../activities/document-settings';
import { createDocuments } from '../../activities/documents/create-documents';
import { Config } from '../../config/config';
import { readJsonFile } from '../../config/json-file';
import { digestOfBytes } from '../../protocol/identity';
import { normaliseJson } from '../../protocol/json';
import { InvalidInputError } from '../../protocol/problems';
import { configIfAny } from '../context';
import type { CliCommand } from '../result';

export const command: CliCommand<{ out: string }> = {
  configure(declared) {
    declared.argument('<template>').argument('<data.json>').requiredOption('--out <file.pdf>');
  },
  async run([template = '', file = ''], options) {
    const data = normaliseJson('data', readJsonFile('data', file));
    const documents = createDocuments(documentSettings(configIfAny(options) ?? new Config({})));
    const result = await documents.render(template, data).finally(() => documents.close());
    if (result.status === 'invalid-data') throw new InvalidInputError('data', result.problems);
    if (result.status === 'stopped')
      throw new InvalidInputError('document', [{ field: template, message: result.message }]);
    await writeFile(options.out, result.bytes);
    const json = { file: options.out, digest: digestOfBytes(result.bytes), bytes: result.bytes.length };
    return { json, text: `Wrote ${json.file} (${json.bytes} bytes, ${json.digest})` };
  },
};
