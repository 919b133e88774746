import { writeFile } from 'node:fs/promises';
import { Config } from '../../config/config';
import { readJsonFile } from '../../config/json-file';
import { createDocuments } from '../../documents/create-documents';
import { documentSettings } from '../../documents/settings';
import { digestOfBytes } from '../../protocol/identity';
import { normaliseJson } from '../../protocol/json';
import { InvalidInputError, messageOf } from '../../protocol/problems';
import { configIfAny, usageError } from '../context';
import type { CliCommand } from '../result';

export const command: CliCommand<{ out: string }> = {
  configure(declared) {
    declared
      .argument('<template>', 'a built-in one, or a folder under the config\'s "templates"')
      .argument('[data.json]', "default: the template's sample")
      .requiredOption('--out <file.pdf>');
  },
  async run([template = '', file], options) {
    const documents = createDocuments(documentSettings(configIfAny(options) ?? new Config({})));
    const written = file
      ? readJsonFile('data', file)
      : ((await documents.templates()).find(({ name }) => name === template)?.sample ?? {});
    // As a command's data would be, so that these are the bytes that a delivery sends.
    const data = normaliseJson('data', written);
    const result = await documents.render(template, data).finally(() => documents.close());

    if (result.status === 'invalid-data') {
      const problems = result.problems.map(({ field, message }) => ({
        field: field.replace(/^document\.data\.?/, ''),
        message,
      }));
      throw new InvalidInputError(file ? 'data' : 'sample.json', problems);
    }
    if (result.status === 'stopped') {
      const what = result.cause.includes('template') ? 'template' : 'document';
      throw new InvalidInputError(what, [{ field: '', message: result.message }]);
    }
    const { bytes, templateDigest, renderer } = result;
    await writeFile(options.out, bytes).catch((error) => {
      throw usageError('--out', `cannot be written (${messageOf(error)}); name another file`);
    });
    const json = {
      file: options.out,
      digest: digestOfBytes(bytes),
      bytes: bytes.length,
      templateDigest,
      renderer,
    };
    return { json, text: `Wrote ${json.file} (${json.bytes} bytes, ${json.digest})` };
  },
};
