import { dirname, join } from 'node:path';

/** Found by name, since this file runs both from its source and from dist/. */
export const PACKAGE_ROOT = dirname(require.resolve('z29c/package.json'));
export const BUILT_IN_TEMPLATES = join(PACKAGE_ROOT, 'templates');
/** The Typst files that every template sees under `/z29c/`. */
export const LIBRARY = join(BUILT_IN_TEMPLATES, '_library');
export const RENDERER_SCRIPT = join(PACKAGE_ROOT, 'dist/activities/documents/renderer/main.js');
