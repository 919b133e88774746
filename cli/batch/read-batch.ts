import { extname } from 'node:path';
import { refuseFile } from '../../batch/batch-file';
import type { Drafts } from '../../batch/drafts';
import { lineDrafts } from '../../batch/line-drafts';
import { type CommandCheck, type Plan, planBatch } from '../../batch/plan';
import { compileSpec } from '../../batch/spec';
import { readTable } from '../../batch/table';
import { tableDrafts } from '../../batch/table-drafts';
import { Config } from '../../config/config';
import { readYamlFile } from '../../config/yaml-file';
import { deliveryProblems } from '../../destinations/check';
import { createDocuments } from '../../documents/create-documents';
import type { Documents } from '../../documents/documents';
import { localeFormats } from '../../documents/locales';
import { documentSettings } from '../../documents/settings';
import { InvalidInputError } from '../../protocol/problems';
import type { Store } from '../../store/store';
import { readUpload } from '../../store/uploads';
import { storeOf, usageError } from '../context';
import { withProgress } from './progress';

export interface ReadOptions {
  spec?: string;
  locale?: string;
  encoding?: string;
  sheet?: string;
}

const JSON_LINES = ['.jsonl', '.ndjson', '.json'];

async function draftsOf(path: string, options: ReadOptions, documents: Documents): Promise<Drafts> {
  if (JSON_LINES.includes(extname(path).toLowerCase())) {
    if (options.spec) throw usageError('--spec', 'is for spreadsheets; leave it out for a file of commands');
    return lineDrafts(path, options.encoding);
  }
  if (!options.spec) {
    throw usageError('--spec', 'is needed to turn rows into commands; a file of commands must end in .jsonl');
  }
  const locale = options.locale === undefined ? undefined : localeFormats(options.locale);
  if (options.locale !== undefined && !locale)
    throw usageError('--locale', 'must be a tag such as en-GB, en-US or de');

  const schemas = new Map((await documents.templates()).map(({ name, schema }) => [name, schema]));
  const spec = compileSpec(readYamlFile('spec', options.spec), schemas);
  if (spec.template !== undefined && !schemas.has(spec.template)) {
    throw new InvalidInputError('spec', await documents.check(spec.template, {}));
  }
  return tableDrafts(spec, await readTable(path, spec.columns, { ...options, locale }));
}

/** With no config, only the worker can know the destinations. */
function commandCheck(config: Config | undefined, documents: Documents): CommandCheck {
  let store: Promise<Store> | undefined;
  return async (command, hasFile) => {
    const { template, data, upload } = command.document;
    const problems = template ? await documents.check(template, data) : [];
    if (!config) return problems;
    if (upload && !hasFile) {
      store ??= storeOf(config);
      if (!(await readUpload(await store, command.subject, upload))) {
        problems.push({
          field: 'document.upload',
          message: 'is not an upload of this subject; name the PDF in "file"',
        });
      }
    }
    return [...problems, ...deliveryProblems(config, command)];
  };
}

/** Reads and checks every row. It needs no Temporal, and records nothing. */
export async function readBatch(
  path: string,
  options: ReadOptions,
  config: Config | undefined,
): Promise<Plan> {
  const documents = createDocuments(documentSettings(config ?? new Config({})));
  const drafts = await draftsOf(path, options, documents);
  const plan = await withProgress('Checking', drafts.count, (step) =>
    planBatch(path, drafts, commandCheck(config, documents), step),
  );
  if (!plan.commands.length && !plan.problems.length)
    refuseFile(path, 'has no rows to send; export it again');
  return plan;
}
