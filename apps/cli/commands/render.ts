import { writeFile } from 'node:fs/promises';
import { readJsonFile } from '../../../config/json-file';
import { digestOfBytes } from '../../../protocol/identity';
import { normaliseJson } from '../../../protocol/json';
import { mediaTypeOf, mediaTypeOfName, PDF, usualExtension } from '../../../protocol/media-types';
import { InvalidInputError, messageOf, type Problem } from '../../../protocol/problems';
import { usageError } from '../context';
import type { CliCommand } from '../result';

const inData = ({ field, message }: Problem): Problem => ({
  field: field.replace(/^document\.data\.?/, ''),
  message,
});

export const command: CliCommand<{ out: string; subject?: string }> = {
  configure(declared) {
    declared
      .argument('<template>', 'a built-in one, or a folder under the config\'s "templates"')
      .argument('[data.json]', "default: the template's sample")
      .requiredOption(
        '--out <file.pdf>',
        'or with the ending of what the template makes, such as .xml or .docx',
      )
      .option('--subject <subject>', "use this subject's templates, and lay its defaults under the data");
  },
  async run([template = '', file], options, context) {
    const documents = context.documents();
    const subject = options.subject?.normalize('NFC');
    const written = file
      ? readJsonFile('data', file)
      : ((await documents.templates(subject)).find(({ name }) => name === template)?.sample ?? {});
    // As a command's data would be, so that these are the bytes that a delivery sends.
    const data = normaliseJson('data', written);
    const result = await documents.render(template, data, subject);

    if (result.status === 'invalid-data') {
      throw new InvalidInputError(file ? 'data' : 'sample.json', result.problems.map(inData));
    }
    if (result.status === 'stopped') {
      const what = result.cause.includes('template') ? 'template' : 'document';
      throw new InvalidInputError(what, [{ field: '', message: result.message }]);
    }
    const { readable, templateDigest, renderer } = result;
    const bytes = readable && /\.pdf$/i.test(options.out) ? readable : result.bytes;
    const [made, named] = [mediaTypeOf(result), mediaTypeOfName(options.out)];
    if (!readable && made !== PDF && named && named !== made)
      throw usageError('--out', `must end in .${usualExtension(made)}, which is what ${template} makes`);
    await writeFile(options.out, bytes).catch((error) => {
      throw usageError('--out', `cannot be written (${messageOf(error)}); name another file`);
    });
    const warnings = (await documents.inspect(template, data, subject)).warnings.map(inData);
    const json = {
      file: options.out,
      digest: digestOfBytes(bytes),
      bytes: bytes.length,
      templateDigest,
      renderer,
      warnings,
    };
    const lines = [
      `Wrote ${json.file} (${json.bytes} bytes, ${json.digest})`,
      ...warnings.map(({ field, message }) => `Warning: ${field || 'the data'} ${message}`),
    ];
    return { json, text: lines.join('\n') };
  },
};
