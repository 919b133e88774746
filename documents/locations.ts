import { packageFile } from '../config/package-file';

export const BUILT_IN_TEMPLATES = packageFile('documents', 'templates');
/** The Typst files that every template sees under `/z29c/`. */
export const LIBRARY = packageFile('documents', 'templates', '_library');
export const RENDERER_SCRIPT = packageFile('dist/documents/renderer/main.js');
