import canonicalize from 'canonicalize';
import type { Problem } from '../protocol/problems';
import { Catalogue } from './catalogue';
import type { DocumentSettings, Documents, RenderResult, TemplateInfo } from './documents';
import { SetupError } from './folder';
import { RenderPool } from './render-pool';
import { toolkitSource } from './toolkit';

/** A batch checks thousands of rows a second, and need not look at the folder for each. A render always looks. */
const CHECK_MAX_AGE_MS = 1000;

export function createDocuments(settings: DocumentSettings): Documents {
  const catalogue = new Catalogue(settings.templates);
  const currentToolkit = toolkitSource(settings.fonts);
  const pool = new RenderPool(settings.render);

  return {
    async templates(): Promise<TemplateInfo[]> {
      // A broken template is left out here; `check` and `render` say what is wrong with it.
      return [...catalogue.folders().keys()]
        .flatMap((name) => catalogue.find(name).template ?? [])
        .map(({ name, digest, schema, sample }) => ({ name, digest, schema, sample }));
    },

    async check(name: string, data: unknown): Promise<Problem[]> {
      const found = catalogue.find(name, CHECK_MAX_AGE_MS);
      return found.template
        ? found.template.check(data).problems
        : [{ field: 'document.template', message: found.message }];
    },

    async warnings(name: string, data: unknown): Promise<Problem[]> {
      return catalogue.find(name, CHECK_MAX_AGE_MS).template?.check(data).warnings ?? [];
    },

    async render(name: string, data: unknown, subject = ''): Promise<RenderResult> {
      const found = catalogue.find(name);
      if (!found.template) return { status: 'stopped', cause: found.cause, message: found.message };
      const { template } = found;
      const { problems } = template.check(data);
      if (problems.length) return { status: 'invalid-data', problems };
      try {
        const toolkit = currentToolkit();
        const reply = await pool.render(subject, {
          identity: `${name} ${template.digest} ${toolkit.identity}`,
          name,
          files: template.files,
          library: toolkit.library,
          fonts: [...toolkit.fonts, ...template.fonts],
          // In canonical form, so that the order of keys cannot change the bytes.
          data: canonicalize(data) ?? 'null',
        });
        if (reply.status === 'stopped') return reply;
        return { ...reply, templateDigest: template.digest, renderer: toolkit.identity };
      } catch (error) {
        if (error instanceof SetupError)
          return { status: 'stopped', cause: 'template-error', message: error.message };
        throw error;
      }
    },

    close: (): Promise<void> => pool.close(),
  };
}
