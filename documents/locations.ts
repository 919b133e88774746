import { packageFile } from '../config/package-file';

export const BUILT_IN_TEMPLATES = packageFile('templates');
/** The Typst files that every template sees under `/z29c/`. */
export const LIBRARY = packageFile('templates', '_library');
export const RENDERER_SCRIPT = packageFile('dist/documents/renderer/main.js');
