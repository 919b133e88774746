import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** A checkout of some release, with its `dist/` built. */
export function buildAt(root: string) {
  const { version, exports, bin } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  /** The file of each entry of the package, such as `client`, without its extension. */
  const entries: Record<string, string> = Object.fromEntries(
    Object.entries<any>(exports)
      .filter(([, files]) => files.types)
      .map(([name, files]) => [name.slice('./'.length), files.default.replace(/^\.\/dist\/|\.js$/g, '')]),
  );
  return { root, version, entries, dist: join(root, 'dist'), cli: join(root, bin.z29c) };
}
export type Build = ReturnType<typeof buildAt>;

/** The names of the values that each entry of the package exports. */
export const exportsOf = ({ dist, entries }: Build) =>
  Object.fromEntries(
    Object.entries(entries).map(([name, file]) => [name, Object.keys(require(join(dist, file))).sort()]),
  );
