import { join } from 'node:path';
import { NodeCompiler, type NodeError } from '@myriaddreamin/typst-ts-node-compiler';
import { LRUCache } from 'lru-cache';
import { stoppedBy, templateError } from '../documents';
import { readJson } from '../folder';
import { computeExtras, inFormat } from '../invoice/extras';
import { ATTACHMENT_NAME, withFacturXMetadata } from '../invoice/factur-x';
import { LIBRARY } from '../locations';
import { compileFailure, type Diagnostic, exportFailure, unsetText } from './diagnostics';
import { type FontNames, findHostFont, readFontNames } from './fonts';
import type { RenderJob, RenderReply } from './messages';

const RENDERER = `typst.ts ${require('@myriaddreamin/typst-ts-node-compiler/package.json').version}`;

/** Does not exist: a template sees only the files that came with its job. */
const ROOT = join(LIBRARY, 'template');

/** Without fallback, Typst uses only the families that are named. */
const ENTRY_SOURCE = `#set text(font: json("fonts.json"), fallback: false)
#show selector.or(image, math.equation): it => {
  assert(it.alt != none or "find-missing-alt" not in sys.inputs, message: "a tagged PDF needs alt text here; add alt: \\"…\\"")
  it
}
#include "/main.typ"`;

/** So that no template can forget to embed the XML. Without its slash, the attachment's name would gain a folder. */
const FACTUR_X_SOURCE = `#include "entry.typ"
#pdf.attach("/${ATTACHMENT_NAME}", read("${ATTACHMENT_NAME}", encoding: none), relationship: "alternative", mime-type: "text/xml", description: "Factur-X")`;

/** Level A adds tags, for screen readers, and part 3 allows attachments. */
const KINDS = {
  plain: { entry: join(ROOT, 'z29c/entry.typ'), pdfStandard: 'a-2a' },
  facturX: { entry: join(ROOT, 'z29c/factur-x.typ'), pdfStandard: 'a-3a' },
};
type Kind = (typeof KINDS)[keyof typeof KINDS];
/**
 * What Typst keeps of earlier renders makes the next invoice quick. Clearing out what has gone unused walks all of it,
 * so that is done once this many characters of data have been rendered: about ten ordinary invoices.
 */
const DATA_BETWEEN_EVICTIONS = 12_000;
const MIN_DATA_LENGTH = 1200;
let sinceEviction = 0;
/** Each holds a template's files and fonts. */
const MAX_COMPILERS = 8;

interface Prepared {
  compiler: NodeCompiler;
  fonts: FontNames;
  schema: Record<string, unknown>;
}

const prepared = new LRUCache<string, Prepared>({ max: MAX_COMPILERS });

function addFiles(compiler: NodeCompiler, folder: string, files: Record<string, Uint8Array | string>): void {
  for (const [name, content] of Object.entries(files))
    compiler.mapShadow(join(ROOT, folder, name), Buffer.from(content));
}

function prepare(job: RenderJob): Prepared {
  const fontPaths = job.fonts.map(({ path }) => path);
  const fonts = readFontNames(fontPaths);
  // Fonts given by path come before the host's, so a host font of the same name is never chosen.
  const compiler = NodeCompiler.create({ workspace: ROOT, fontArgs: [{ fontPaths }] });
  addFiles(compiler, '', job.files);
  addFiles(compiler, 'z29c', {
    ...job.library,
    'entry.typ': ENTRY_SOURCE,
    'factur-x.typ': FACTUR_X_SOURCE,
    'fonts.json': JSON.stringify(fonts.families),
  });
  const made = { compiler, fonts, schema: readJson(job, 'schema.json') as Prepared['schema'] };
  prepared.set(job.identity, made);
  return made;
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
  current: Prepared,
  kind: Kind,
  inputs: Record<string, string> = {},
): RenderReply {
  const { compiler, fonts } = current;
  const diagnosticsOf = (error: NodeError | null): Diagnostic[] =>
    error ? compiler.fetchDiagnostics(error) : [];
  const fontRemedy = `; put the font's file in the template's folder, or use one of: ${fonts.families.join(', ')}`;

  // As a file, since a change of `sys.inputs` voids all that Typst has cached.
  addFiles(compiler, 'z29c', { 'data.json': job.data });
  const compiled = compiler.compile({ mainFilePath: kind.entry, inputs });
  const document = compiled.result;
  if (!document) return compileFailure(job, ROOT, diagnosticsOf(compiled.takeError()));
  const unknownFont = diagnosticsOf(compiled.takeWarnings()).find(({ message }) =>
    message.startsWith('unknown font family'),
  );
  if (unknownFont) return compileFailure(job, ROOT, [unknownFont], fontRemedy);

  let bytes: Buffer;
  try {
    // The timestamp serves only templates that set no date.
    bytes = compiler.pdf(document, { pdfStandard: kind.pdfStandard, creationTimestamp: 0 });
  } catch (error) {
    const { message } = error as Error;
    // The exporter's errors have no line. Compiling again with the entry's assertion finds it.
    if (message.includes('missing alt text') && !inputs['find-missing-alt']) {
      return toPdf(job, current, kind, { 'find-missing-alt': 'yes' });
    }
    const data = withoutInkless(job.data, unsetText(message));
    return data === job.data ? exportFailure(job, message) : toPdf({ ...job, data }, current, kind, inputs);
  }
  const hostFont = findHostFont(bytes, fonts);
  if (hostFont) return templateError(`${job.name}: ${hostFont} is a font of this host${fontRemedy}`);
  return { status: 'rendered', bytes, renderer: RENDERER };
}

function toDocument(job: RenderJob, current: Prepared): RenderReply {
  const {
    format,
    xml = '',
    about = null,
    logo = '',
  } = computeExtras(current.schema, JSON.parse(job.data), job) ?? {};
  // Each is written every time, so that no document can see the last one's.
  addFiles(current.compiler, 'z29c', {
    'invoice.json': JSON.stringify(about),
    logo,
    [ATTACHMENT_NAME]: format === 'factur-x' ? xml : '',
  });
  const reply = toPdf(job, current, format === 'factur-x' ? KINDS.facturX : KINDS.plain);
  if (reply.status !== 'rendered') return reply;
  return format === 'factur-x' ? { ...reply, bytes: withFacturXMetadata(reply.bytes) } : inFormat(reply, xml);
}

export function typeset(job: RenderJob): RenderReply {
  let current: Prepared | undefined;
  try {
    current = prepared.get(job.identity) ?? prepare(job);
    return toDocument(job, current);
  } catch (error) {
    return stoppedBy(error);
  } finally {
    sinceEviction += Math.max(MIN_DATA_LENGTH, job.data.length);
    if (current && sinceEviction >= DATA_BETWEEN_EVICTIONS) {
      sinceEviction = 0;
      current.compiler.evictCache(1);
    }
  }
}
