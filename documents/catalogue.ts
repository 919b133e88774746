import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { serves } from '../config/subjects';
import { UPLOAD_TEMPLATE } from '../protocol/files';
import { type Stopped, stoppedBy, type TemplateFolder } from './documents';
import { type FoundFile, filesUnder, joinStamps, SetupError } from './folder';
import { BUILT_IN_TEMPLATES } from './locations';
import { MAIN_FILES, REQUIRED_FILES, readTemplate, type Template } from './template';

type Lookup = { template: Template } | (Stopped & { template?: undefined });

const BUILT_IN: TemplateFolder = { path: BUILT_IN_TEMPLATES };

/** A subject's own template takes the place of one that all share, and that of a built-in one. */
const precedence = (folder: TemplateFolder): number => (folder === BUILT_IN ? 0 : folder.subjects ? 2 : 1);

export const templateNames = ({ path }: TemplateFolder): string[] =>
  (existsSync(path) ? readdirSync(path) : [])
    .sort()
    .filter((name) => !/^[._]/.test(name))
    .filter((name) => [...MAIN_FILES, ...REQUIRED_FILES].some((file) => existsSync(join(path, name, file))));

/**
 * Finds a subject's templates by name. Another subject's are answered as if they did not exist. A folder is read again
 * when it changes, so a mended template needs no restart.
 */
export class Catalogue {
  private readonly folders: TemplateFolder[];
  /** By the template's path. */
  private readonly read = new Map<string, Template>();
  /** By the name, and the folders in which it was sought. */
  private readonly found = new Map<string, { at: number; template: Template }>();

  constructor(configured: TemplateFolder[] = []) {
    this.folders = [BUILT_IN, ...configured];
  }

  names(subject: string): string[] {
    return [...new Set(this.foldersFor(subject).flatMap(templateNames))];
  }

  find(name: string, subject: string, maxAgeMs = 0): Lookup {
    const folders = this.foldersFor(subject);
    const key = JSON.stringify([name, folders.map(({ path }) => path)]);
    const known = this.found.get(key);
    if (known && performance.now() - known.at < maxAgeMs) return { template: known.template };
    try {
      const folder = chooseFolder(folders, name);
      if (!folder) {
        const names = this.names(subject).join(', ');
        const message = `there is no template "${name}"; use one of: ${names}, or add its folder under the config's "templates"`;
        return { status: 'stopped', cause: 'unknown-template', message };
      }
      const template = this.load(folder, name, subject);
      this.found.set(key, { at: performance.now(), template });
      return { template };
    } catch (error) {
      return stoppedBy(error);
    }
  }

  private foldersFor(subject: string): TemplateFolder[] {
    return this.folders.filter((folder) => serves(folder, subject));
  }

  private load(folder: TemplateFolder, name: string, subject: string): Template {
    const path = join(folder.path, name);
    const isProgram = existsSync(join(path, 'main.js'));
    // It can read whatever the worker can, so whoever keeps one subject's folder could read every subject's documents.
    if (isProgram && !this.mayRun(folder, join(path, 'main.js')))
      throw new SetupError(
        `${name}/main.js would run with the worker's rights; if only operators can write to its folder, add "trusted: true" to that entry of "templates" in the config`,
      );
    const files = filesUnder(path, isProgram ? 'node_modules' : undefined);
    if (this.folders.some(({ subjects }) => subjects)) this.refuseForeignFiles(folder, name, files, subject);
    const known = this.read.get(path);
    const template = known?.stamp === joinStamps(files) ? known : readTemplate(name, path, files);
    this.read.set(path, template);
    return template;
  }

  /** A subject's folder may lie inside a shared one, which then takes it for a template. */
  private mayRun(own: TemplateFolder, program: string): boolean {
    if (own.subjects) return Boolean(own.trusted);
    const file = realpathSync.native(program);
    return !this.folders.some(
      ({ path, subjects, trusted }) =>
        subjects && !trusted && existsSync(path) && file.startsWith(realpathSync.native(path) + sep),
    );
  }

  /** Whoever keeps one subject's folder could otherwise link to another's templates, or to the store. */
  private refuseForeignFiles(own: TemplateFolder, name: string, files: FoundFile[], subject: string): void {
    const roots = this.folders
      .filter(({ path }) => existsSync(path))
      .map((folder) => ({ folder, root: realpathSync.native(folder.path) + sep }));
    for (const file of files) {
      const path = realpathSync.native(file.path);
      const around = roots.filter(({ root }) => path.startsWith(root));
      // One folder may lie inside another, and the innermost decides.
      const depth = Math.max(...around.map(({ root }) => root.length));
      const isOpen = around.length
        ? around.some(({ folder, root }) => root.length === depth && serves(folder, subject))
        : !own.subjects;
      if (!isOpen)
        throw new SetupError(`${name} links to a file outside this subject's folders; copy the file into it`);
    }
  }
}

function chooseFolder(folders: TemplateFolder[], name: string): TemplateFolder | undefined {
  // Falling back to another template of the same name would send the wrong document.
  const missing = folders.find(({ path }) => !existsSync(path));
  if (missing)
    throw new SetupError(
      `the folder ${missing.path} does not exist; create it or correct "templates" in the config`,
    );
  const [first, ...others] = folders
    .filter((folder) =>
      name === UPLOAD_TEMPLATE ? existsSync(join(folder.path, name)) : templateNames(folder).includes(name),
    )
    .sort((a, b) => precedence(b) - precedence(a));
  const rival = others.find((other) => other.path !== first?.path);
  if (first && rival && precedence(first) === precedence(rival))
    throw new SetupError(`${first.path} and ${rival.path} both have a template "${name}"; keep one`);
  return first;
}
