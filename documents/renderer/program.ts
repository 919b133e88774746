// Runs a template's main.js.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { EXTENSIONS, mediaTypeOfName, PDF } from '../../protocol/media-types';
import { isInvalidInput, messageOf } from '../../protocol/problems';
import { mediaTypeOfUpload } from '../../protocol/upload';
import { type Stopped, stoppedBy, templateError } from '../documents';
import { readJson, SetupError } from '../folder';
import { computeExtras, inFormat } from '../invoice/extras';
import { withoutData } from './diagnostics';
import type { Engine, RenderJob, RenderReply } from './messages';

const resultSchema = z.object({
  bytes: z
    .union([z.instanceof(Uint8Array), z.instanceof(ArrayBuffer), z.string()])
    .transform((content) => Buffer.from(content as Uint8Array)),
  extension: z
    .string()
    .transform((written) => written.replace(/^\./, '').toLowerCase())
    .pipe(z.enum(EXTENSIONS)),
});

const REMEDIES: [RegExp, string][] = [
  [/^Cannot find (module|package)/, "install it with npm, in the template's folder or one above it"],
  [
    /Unexpected token 'export'|import statement outside a module|not defined in ES module scope/,
    'the "type" in the nearest package.json decides between CommonJS and a default export',
  ],
];

/** At the innermost place that lies in the template's own files. */
function describeError(job: RenderJob, folder: string, error: unknown): Stopped {
  const stack = String((error as Error | undefined)?.stack).replaceAll(pathToFileURL(folder).href, folder);
  const places = stack.split(`${folder}/`).map((rest) => /^([^:\n]+):\d+(:\d+)?/.exec(rest));
  const place = places.slice(1).find((found) => found?.[1] && Object.hasOwn(job.files, found[1]));
  const [cause = ''] = messageOf(error).split('\n');
  const remedy = REMEDIES.find(([pattern]) => pattern.test(cause))?.[1];
  const where = `${job.name}/${place?.[0] ?? 'main.js'}`;
  return templateError(`${where}: ${withoutData(cause, job.data)}${remedy ? `; ${remedy}` : ''}`);
}

function checkResult(name: string, result: unknown): { bytes: Uint8Array; mediaType: string } {
  const { bytes, extension } = resultSchema.safeParse(result).data ?? {};
  if (!bytes)
    throw new SetupError(
      `${name}/main.js must return { bytes, extension }: a Buffer, and one of ${EXTENSIONS.join(', ')}`,
    );
  try {
    const mediaType = mediaTypeOfUpload(bytes, `.${extension}`);
    if (mediaType === mediaTypeOfName(`.${extension}`)) return { bytes, mediaType };
    throw new SetupError(`${name}/main.js returned a PDF with the extension ${extension}`);
  } catch (error) {
    if (!isInvalidInput(error)) throw error;
    throw new SetupError(`${name}/main.js returned a file that ${error.problems[0]?.message.split(';')[0]}`);
  }
}

async function run(job: RenderJob, folder: string): Promise<RenderReply> {
  const data = JSON.parse(job.data);
  const { xml, about } =
    computeExtras(readJson(job, 'schema.json') as Record<string, unknown>, data, job) ?? {};
  const loaded = await import(pathToFileURL(join(folder, 'main.js')).href);
  // A compiler's CommonJS has its default export one level down.
  const main: unknown = loaded.default?.default ?? loaded.default;
  if (typeof main !== 'function')
    throw new SetupError(
      `${job.name}/main.js must export a function, as module.exports or as its default export`,
    );
  const { bytes, mediaType } = checkResult(job.name, await main({ data, totals: about?.totals }));
  const made = { status: 'rendered' as const, bytes, renderer: `Node.js ${process.versions.node}` };
  if (mediaType === PDF) return inFormat(made, xml);
  if (xml) throw new SetupError(`${job.name}/main.js must return a PDF, to go with an invoice that is XML`);
  return { ...made, mediaType };
}

export function createProgramEngine(path: string): Engine {
  let fail: ((error: unknown) => void) | undefined;
  // An error in a callback belongs to the render in hand. Between renders, it only ends the process.
  process.on('uncaughtException', (error) => (fail ? fail(error) : process.exit(1)));
  const engine: Engine = {
    async render(job: RenderJob): Promise<RenderReply> {
      let folder = path;
      try {
        folder = realpathSync(path);
        process.chdir(folder);
        return await new Promise<RenderReply>((resolve, reject) => {
          fail = reject;
          run(job, folder).then(resolve, reject);
        });
      } catch (error) {
        // Node remembers an import that failed, and the template's own state may be broken.
        engine.isSpent = true;
        return error instanceof SetupError ? stoppedBy(error) : describeError(job, folder, error);
      } finally {
        fail = undefined;
      }
    },
  };
  return engine;
}
