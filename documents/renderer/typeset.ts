import { join } from 'node:path';
import { NodeCompiler, type NodeError } from '@myriaddreamin/typst-ts-node-compiler';
import { LRUCache } from 'lru-cache';
import { SetupError } from '../folder';
import { LIBRARY } from '../locations';
import { compileFailure, type Diagnostic, exportFailure, templateError, unsetText } from './diagnostics';
import { type FontNames, hostFontIn, namesOf } from './fonts';
import type { RenderJob, RenderReply } from './messages';

/** Does not exist: a template sees only the files that came with its job. */
const ROOT = join(LIBRARY, 'template');
const ENTRY = join(ROOT, 'z29c/entry.typ');

/** Without fallback, Typst uses only the families that are named. */
const ENTRY_SOURCE = `#set text(font: json("fonts.json"), fallback: false)
#show selector.or(image, math.equation): it => {
  assert(it.alt != none or "find-missing-alt" not in sys.inputs, message: "a tagged PDF needs alt text here; add alt: \\"…\\"")
  it
}
#include "/main.typ"`;

/** Level A adds tags, for screen readers. The timestamp serves only templates that set no date. */
const PDF_OPTIONS = { pdfStandard: 'a-2a', creationTimestamp: 0 };
/** Typst keeps what it computed for this many renders, which is what makes the next invoice quick. */
const CACHE_AGE = 10;
/** Each holds a template's files and fonts. */
const MAX_COMPILERS = 8;

interface Prepared {
  compiler: NodeCompiler;
  fonts: FontNames;
}

const prepared = new LRUCache<string, Prepared>({ max: MAX_COMPILERS });

function prepare(job: RenderJob): Prepared {
  const fonts = namesOf(job.fonts);
  // Fonts given by path come before the host's, so a host font of the same name is never chosen.
  const compiler = NodeCompiler.create({ workspace: ROOT, fontArgs: [{ fontPaths: job.fonts }] });
  const library = { ...job.library, 'entry.typ': ENTRY_SOURCE, 'fonts.json': JSON.stringify(fonts.families) };
  for (const [name, bytes] of Object.entries(job.files))
    compiler.mapShadow(join(ROOT, name), Buffer.from(bytes));
  for (const [name, content] of Object.entries(library)) {
    compiler.mapShadow(join(ROOT, 'z29c', name), Buffer.from(content));
  }
  prepared.set(job.identity, { compiler, fonts });
  return { compiler, fonts };
}

/** Spaces, and characters that only steer layout, such as a stray byte-order mark. */
const INKLESS = /(?! )[\p{DI}\p{Z}]/gu;

/** Only those that could not be set go, since the others shape the text around them. */
function withoutInkless(data: string, unset: string[]): string {
  const unwanted = new Set(unset.join('').match(INKLESS));
  return data.replace(INKLESS, (one) => (unwanted.has(one) ? (/\p{Z}/u.test(one) ? ' ' : '') : one));
}

function toPdf(
  job: RenderJob,
  { compiler, fonts }: Prepared,
  inputs: Record<string, string> = {},
): RenderReply {
  const diagnosticsOf = (error: NodeError | null): Diagnostic[] =>
    error ? compiler.fetchDiagnostics(error) : [];
  const fontRemedy = `; put the font's file in the template's folder, or use one of: ${fonts.families.join(', ')}`;

  // As a file, since a change of `sys.inputs` voids all that Typst has cached.
  compiler.mapShadow(join(ROOT, 'z29c/data.json'), Buffer.from(job.data));
  const compiled = compiler.compile({ mainFilePath: ENTRY, inputs });
  const document = compiled.result;
  if (!document) return compileFailure(job, ROOT, diagnosticsOf(compiled.takeError()));
  const unknownFont = diagnosticsOf(compiled.takeWarnings()).find(({ message }) =>
    message.startsWith('unknown font family'),
  );
  if (unknownFont) return compileFailure(job, ROOT, [unknownFont], fontRemedy);

  let bytes: Buffer;
  try {
    bytes = compiler.pdf(document, PDF_OPTIONS);
  } catch (error) {
    const { message } = error as Error;
    // The exporter's errors have no line. Compiling again with the entry's assertion finds it.
    if (message.includes('missing alt text') && !inputs['find-missing-alt']) {
      return toPdf(job, { compiler, fonts }, { 'find-missing-alt': 'yes' });
    }
    const data = withoutInkless(job.data, unsetText(message));
    return data === job.data
      ? exportFailure(job, message)
      : toPdf({ ...job, data }, { compiler, fonts }, inputs);
  }
  const hostFont = hostFontIn(bytes, fonts);
  if (hostFont) return templateError(`${job.name}: ${hostFont} is a font of this host${fontRemedy}`);
  return { status: 'rendered', bytes };
}

export function typeset(job: RenderJob): RenderReply {
  let current: Prepared | undefined;
  try {
    current = prepared.get(job.identity) ?? prepare(job);
    return toPdf(job, current);
  } catch (error) {
    if (error instanceof SetupError) return templateError(error.message);
    throw error;
  } finally {
    current?.compiler.evictCache(CACHE_AGE);
  }
}
