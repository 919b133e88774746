import { dirname, join } from 'node:path';

/** A file that ships with Z29C. The package is found by name, since this runs from its source and from dist/. */
export const packageFile = (...path: string[]): string =>
  join(dirname(require.resolve('z29c/package.json')), ...path);
