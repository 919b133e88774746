import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder, SetupError, stampOf } from './folder';
import { BUILT_IN_TEMPLATES } from './locations';
import { REQUIRED_FILES, readTemplate, type Template } from './template';

export type Lookup =
  | { template: Template }
  | { template?: undefined; cause: 'unknown-template' | 'template-error'; message: string };

/** Finds templates by name. A folder is read again when it changes, so a mended template needs no restart. */
export class Catalogue {
  private readonly read = new Map<string, { stamp: string; at: number; template: Template }>();

  constructor(private readonly ownFolder: string | undefined) {}

  /** By name. The operator's template takes the place of a built-in one of the same name. */
  folders(): Map<string, string> {
    const roots = [
      BUILT_IN_TEMPLATES,
      ...(this.ownFolder && existsSync(this.ownFolder) ? [this.ownFolder] : []),
    ];
    return new Map(
      roots.flatMap((root) =>
        readdirSync(root)
          .sort()
          .filter((name) => !/^[._]/.test(name))
          .filter((name) => REQUIRED_FILES.some((file) => existsSync(join(root, name, file))))
          .map((name) => [name, join(root, name)] as const),
      ),
    );
  }

  find(name: string, maxAgeMs = 0): Lookup {
    const known = this.read.get(name);
    if (known && performance.now() - known.at < maxAgeMs) return { template: known.template };
    // Falling back to a built-in template of the same name would send the wrong document.
    if (this.ownFolder && !existsSync(this.ownFolder)) {
      const message = `the folder ${this.ownFolder} does not exist; create it or correct "templates" in the config`;
      return { cause: 'template-error', message };
    }
    const folders = this.folders();
    const folder = folders.get(name);
    if (!folder) {
      const names = [...folders.keys()].join(', ');
      const message = `there is no template "${name}"; use one of: ${names}, or add its folder under the config's "templates"`;
      return { cause: 'unknown-template', message };
    }
    try {
      const files = filesUnder(folder);
      const stamp = stampOf(files);
      const template = known?.stamp === stamp ? known.template : readTemplate(name, files);
      this.read.set(name, { stamp, at: performance.now(), template });
      return { template };
    } catch (error) {
      if (error instanceof SetupError) return { cause: 'template-error', message: error.message };
      throw error;
    }
  }
}
