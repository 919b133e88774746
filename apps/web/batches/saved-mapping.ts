// Mappings that outlast the page: the last one, in this browser, and specs as files.
import { z } from 'zod';
import type { Capabilities } from '../../../protocol/api';
import type { Columns } from '../../../protocol/batch-api';
import { recallChoice, rememberChoice } from '../outbox/choices';
import { saveAs } from '../ui/save-file';
import { guessLocale, guessStep, guessTemplateData } from './guess';
import { guessOwnFiles } from './guess-files';
import { hasOwnFiles, needsZip, readSteps, type Spec, withValue } from './mapping';

const specSchema = z.looseObject({ document: z.looseObject({}) });
const mappingSchema = z.object({ headings: z.array(z.string()), spec: specSchema });
/** The last mapping, and the last `other` that differs from it in whether it needs a ZIP. */
const savedSchema = mappingSchema.extend({ v: z.literal(1), other: mappingSchema.optional() });

/** The latest first. */
function recallMappings(): z.output<typeof mappingSchema>[] {
  const saved = savedSchema.safeParse(recallChoice('mapping')).data;
  return saved ? [{ headings: saved.headings, spec: saved.spec }, ...(saved.other ? [saved.other] : [])] : [];
}

export function rememberMapping(columns: Columns['columns'], spec: Spec): void {
  const other = recallMappings().find((each) => needsZip(each.spec) !== needsZip(spec));
  rememberChoice('mapping', { v: 1, headings: columns.map(({ name }) => name), spec, other });
}

export const rememberEncoding = (encoding: string): void => rememberChoice('encoding', { encoding });

export const recallEncoding = (): string | undefined =>
  z.object({ encoding: z.string() }).safeParse(recallChoice('encoding')).data?.encoding;

/** Keeps the fixed texts, such as the seller's name, and whatever names only columns that are still there. */
function fitted(node: unknown, headings: string[]): unknown {
  if (typeof node === 'string')
    return [...node.matchAll(/\{([^{}|?]+)[^{}]*\}/g)].every(([, name = '']) => headings.includes(name))
      ? node
      : undefined;
  if (Array.isArray(node))
    return node.map((item) => fitted(item, headings)).filter((item) => item !== undefined);
  if (!node || typeof node !== 'object') return node;
  return Object.fromEntries(Object.entries(node).map(([name, item]) => [name, fitted(item, headings)]));
}

/** Fills in what is not set. */
export const guessDocument = (spec: Spec, { columns, files }: Columns, capabilities: Capabilities): Spec =>
  hasOwnFiles(spec) ? guessOwnFiles(spec, columns, files) : guessTemplateData(spec, columns, capabilities);

/** The last mapping if the file has the same columns. Otherwise as much of it as fits, and guesses for the rest. */
export function firstMapping(
  { columns, files }: Columns,
  capabilities: Capabilities,
): { spec: Spec; isRecalled: boolean } {
  const all = recallMappings();
  const headings = columns.map(({ name }) => name);
  const same = all.find(
    (each) => each.headings.join('\n') === headings.join('\n') && (!files || needsZip(each.spec)),
  );
  if (same) {
    // It may have been left before there was a ZIP to guess from.
    const lacksFile = hasOwnFiles(same.spec) && !same.spec.document.file;
    return { spec: lacksFile ? guessOwnFiles(same.spec, columns, files) : same.spec, isRecalled: true };
  }
  const template = (
    capabilities.templates.find(({ name }) => name === 'invoice') ?? capabilities.templates[0]
  )?.name;
  const saved = all.find(({ spec }) => needsZip(spec) === Boolean(files))?.spec;
  const fresh = { deliveries: all[0]?.spec.deliveries, document: files ? {} : { template } };
  const kept = fitted(saved ?? fresh, headings) as Spec;
  const spec = guessDocument(
    withValue(kept, ['$file'], { locale: guessLocale(columns) }),
    { columns, files },
    capabilities,
  );
  return {
    spec: readSteps(spec).reduce((result, _, index) => guessStep(result, index, columns, capabilities), spec),
    isRecalled: false,
  };
}

export async function downloadSpec(name: string, spec: Spec): Promise<void> {
  const { stringify } = await import('yaml');
  saveAs(stringify(spec), `${name.replace(/\.\w+$/, '')}.spec.yaml`);
}

/** Throws if the file is not a spec. */
export async function loadSpec(file: File): Promise<Spec> {
  const { parse } = await import('yaml');
  return specSchema.parse(parse(await file.text(), { merge: true }));
}
