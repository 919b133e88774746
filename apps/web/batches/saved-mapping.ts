// Mappings that outlast the page: the last one, in this browser, and specs as files.
import { z } from 'zod';
import type { Capabilities } from '../../../protocol/api';
import type { Columns } from '../../../protocol/batch-api';
import { recallChoice, rememberChoice } from '../outbox/choices';
import { guessDocument, guessLocale, guessStep } from './guess';
import { readSteps, type Spec, withValue } from './mapping';

const specSchema = z.looseObject({ document: z.looseObject({}) });
const savedSchema = z.object({ v: z.literal(1), headings: z.array(z.string()), spec: specSchema });

export const rememberMapping = (columns: Columns['columns'], spec: Spec): void =>
  rememberChoice('mapping', { v: 1, headings: columns.map(({ name }) => name), spec });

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

/** The last mapping if the file has the same columns. Otherwise as much of it as fits, and guesses for the rest. */
export function firstMapping(
  columns: Columns['columns'],
  capabilities: Capabilities,
): { spec: Spec; isRecalled: boolean } {
  const saved = savedSchema.safeParse(recallChoice('mapping')).data;
  const headings = columns.map(({ name }) => name);
  if (saved?.headings.join('\n') === headings.join('\n')) return { spec: saved.spec, isRecalled: true };
  const template = (
    capabilities.templates.find(({ name }) => name === 'invoice') ?? capabilities.templates[0]
  )?.name;
  const kept = (saved ? fitted(saved.spec, headings) : { document: { template } }) as Spec;
  const spec = guessDocument(
    withValue(kept, ['$file'], { locale: guessLocale(columns) }),
    columns,
    capabilities,
  );
  return {
    spec: readSteps(spec).reduce((result, _, index) => guessStep(result, index, columns, capabilities), spec),
    isRecalled: false,
  };
}

export async function downloadSpec(name: string, spec: Spec): Promise<void> {
  const { stringify } = await import('yaml');
  const href = URL.createObjectURL(new Blob([stringify(spec)], { type: 'application/yaml' }));
  Object.assign(document.createElement('a'), {
    href,
    download: `${name.replace(/\.\w+$/, '')}.spec.yaml`,
  }).click();
  URL.revokeObjectURL(href);
}

/** Throws if the file is not a spec. */
export async function loadSpec(file: File): Promise<Spec> {
  const { parse } = await import('yaml');
  return specSchema.parse(parse(await file.text(), { merge: true }));
}
