// A release's built client library, and the declarations of all its entries.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Build } from './build';
import { releaseFolder } from './releases';

const RELATIVE_IMPORT = /(?:require\(|import\(|from )["'](\.[^"']*)["']/g;

/** Copies a module and all that it imports by a relative path. */
function copyModule(
  from: string,
  to: string,
  name: string,
  extension: string,
  edit = (text: string) => text,
) {
  const file = name + extension;
  if (existsSync(join(to, file))) return;
  const text = readFileSync(join(from, file), 'utf8');
  mkdirSync(dirname(join(to, file)), { recursive: true });
  writeFileSync(join(to, file), edit(text));
  for (const [, imported] of text.matchAll(RELATIVE_IMPORT))
    copyModule(from, to, join(dirname(name), imported), extension, edit);
}

export function copyDeclarations(from: string, to: string, entries: object, edit?: (text: string) => string) {
  for (const entry of Object.values(entries)) copyModule(from, to, entry, '.d.ts', edit);
}

export function freezePackage({ dist, entries }: Build, to: string) {
  copyDeclarations(dist, to, entries);
  copyModule(dist, to, entries.client, '.js');
  const exported = Object.entries(entries).map(([name, file]) => [
    name,
    { file, values: Object.keys(require(join(dist, file))).sort() },
  ]);
  writeFileSync(join(to, 'entries.json'), `${JSON.stringify(Object.fromEntries(exported), null, 2)}\n`);
}

export function frozenPackage(version: string) {
  const folder = join(releaseFolder(version), 'package');
  const entries: Record<string, { file: string; values: string[] }> = require(join(folder, 'entries.json'));
  return { folder, entries };
}

/** `z29c/client` as that release built it. Its own dependencies are today's. */
export function releasedClient(version: string) {
  const { folder, entries } = frozenPackage(version);
  return require(join(folder, entries.client.file));
}
