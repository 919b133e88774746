import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Something that an operator must mend in a template or a font folder. The message says what. */
export class SetupError extends Error {
  override readonly name = 'SetupError';
}

export interface FoundFile {
  /** Inside the folder, with forward slashes. */
  name: string;
  path: string;
  size: number;
  /** Differs after any edit. */
  stamp: string;
}

/** More than any template or font family has. It also ends the walk of a folder that links to itself. */
const MAX_ENTRIES = 2000;

/** What file managers and editors leave behind is no part of a template. */
const isLitter = (name: string): boolean => /^\.|~$|^Thumbs\.db$|^desktop\.ini$/.test(name);

/** Every file under `root`, or `root` if it is a file, in an order that is the same on any host. */
export function filesUnder(root: string, except?: string): FoundFile[] {
  let entries = 0;
  const walk = (path: string, name: string): FoundFile[] => {
    if (++entries > MAX_ENTRIES) {
      throw new SetupError(
        `${root} holds more than ${MAX_ENTRIES} files; keep in it only what documents use`,
      );
    }
    const stats = statSync(path);
    if (stats.isFile())
      return [{ name, path, size: stats.size, stamp: `${path} ${stats.size} ${stats.ctimeMs}` }];
    if (!stats.isDirectory()) return [];
    return readdirSync(path)
      .filter((child) => !isLitter(child) && child !== except)
      .sort()
      .flatMap((child) => walk(join(path, child), name ? `${name}/${child}` : child));
  };
  try {
    return walk(root, '');
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    throw code ? new SetupError(`cannot read ${path} (${code}); check the path and its permissions`) : error;
  }
}

export const joinStamps = (files: FoundFile[]): string => files.map(({ stamp }) => stamp).join('\n');

export const isFont = ({ path }: FoundFile): boolean => /\.(ttf|otf|ttc|otc)$/i.test(path);

export const decodeFile = (bytes: Uint8Array | undefined): string => new TextDecoder().decode(bytes);

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length;

/** A template's name, and its files by their names. */
export interface TemplateFiles {
  name: string;
  files: Record<string, Uint8Array>;
}

/** A file that the template lacks reads as an empty object. */
export function readJson({ name, files }: TemplateFiles, file: string): unknown {
  const text = files[file] ? decodeFile(files[file]) : '{}';
  try {
    return JSON.parse(text);
  } catch (error) {
    const [cause, offset] = (error as Error).message.split(/ in JSON at position (\d+)/);
    const line = offset ? `:${lineAt(text, Number(offset))}` : '';
    throw new SetupError(`${name}/${file}${line}: not valid JSON: ${cause}`);
  }
}
