// The files that a batch's rows name. They lie beside the sheet, or in a ZIP that came with it.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { mediaTypeOfName, PDF } from '../../../protocol/media-types';

/** `filename` is set where the file's own name is not the one that the row wrote. */
export type FoundFile = { path: string; filename?: string } | { problem: string; isMissing?: boolean };

export interface NamedFiles {
  find(name: string, isDocument: boolean): Promise<FoundFile>;
  /** Those that no row has named. */
  listUnused(): string[];
}

/** Equal for names that macOS or Windows would take for one. */
export const foldName = (name: string): string => name.normalize('NFC').toLowerCase();

/** A cell may hold just the document's number. */
export const withEndings = (name: string): string[] => [name, `${name}.pdf`];

export const ambiguous = (names: string[]): FoundFile => ({
  problem: `could be ${names
    .slice(0, 2)
    .map((name) => JSON.stringify(name))
    .join(' or ')}; write its whole name, with its folder`,
});

/** Paths are relative to `directory`. Only PDFs beside a row's document count as unused. */
export function openFolder(directory: string): NamedFiles {
  const listings = new Map<string, Map<string, string[]>>();
  const [used, documentFolders] = [new Set<string>(), new Set<string>()];

  function list(folder: string): Map<string, string[]> {
    const known = listings.get(folder);
    if (known) return known;
    const names = new Map<string, string[]>();
    listings.set(folder, names);
    try {
      for (const name of readdirSync(folder).sort())
        names.set(foldName(name), [...(names.get(foldName(name)) ?? []), name]);
    } catch {
      // The row's own file is then missing or unreadable, and that is what it is told.
    }
    return names;
  }
  const identify = (path: string): string => join(dirname(path), foldName(basename(path)));

  return {
    async find(name, isDocument) {
      const path = resolve(directory, name);
      const folder = dirname(path);
      if (isDocument) documentFolders.add(folder);
      used.add(identify(path));
      if (existsSync(path)) return { path };
      for (const filename of withEndings(basename(path))) {
        const names = list(folder).get(foldName(filename)) ?? [];
        if (names.length > 1) return ambiguous(names);
        if (!names[0]) continue;
        used.add(identify(join(folder, filename)));
        return { path: join(folder, names[0]), filename };
      }
      return { problem: `is not there; put it at ${path}, or correct its name`, isMissing: true };
    },

    listUnused: () =>
      [...documentFolders]
        .flatMap((folder) => [...list(folder).values()].flat().map((name) => join(folder, name)))
        .filter((path) => mediaTypeOfName(path) === PDF && !basename(path).startsWith('.'))
        .filter((path) => !used.has(identify(path)))
        .map((path) => relative(directory, path)),
  };
}
