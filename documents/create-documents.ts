import canonicalize from 'canonicalize';
import { defaultedPaths, withDefaults } from '../protocol/defaults';
import { describeProblems, fieldName, type Problem } from '../protocol/problems';
import { Catalogue } from './catalogue';
import type { DataCheck } from './data-schema';
import type {
  DocumentSettings,
  Documents,
  MessageResult,
  RenderResult,
  Stopped,
  TemplateInfo,
} from './documents';
import { SetupError } from './folder';
import { RenderPool } from './render-pool';
import { messageNames, type Template } from './template';
import { toolkitSource } from './toolkit';

/** A batch checks thousands of rows a second, and need not look at the folder for each. A render always looks. */
const CHECK_MAX_AGE_MS = 1000;

const IN_DEFAULTS = ', in the config\'s "defaults"';

/** Most processes compose none, and never load its library. */
const messages = (): typeof import('./messages') => require('./messages');

function checkWithDefaults(template: Template, data: unknown, defaults: unknown): DataCheck {
  const found = template.check(withDefaults(data, defaults));
  if (!defaults || !found.problems.length) return found;
  const defaulted = defaultedPaths(data, defaults).map((path) => fieldName(['document', 'data', ...path]));
  const isDefaulted = (field: string): boolean =>
    defaulted.some((path) => field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`));
  const problems = found.problems.map(({ field, message }) => ({
    field,
    message: isDefaulted(field) ? message + IN_DEFAULTS : message,
  }));
  return { ...found, problems };
}

function stoppedBy(error: unknown): Stopped {
  if (error instanceof SetupError)
    return { status: 'stopped', cause: 'template-error', message: error.message };
  throw error;
}

export function createDocuments(settings: DocumentSettings): Documents {
  const catalogue = new Catalogue(settings.templates);
  const currentToolkit = toolkitSource(settings.fonts);
  const pool = new RenderPool(settings.render);
  const defaultsOf = (name: string, subject: string): Record<string, unknown> | undefined =>
    settings.defaults?.(subject, name);

  function check(name: string, data: unknown, subject = ''): DataCheck {
    const found = catalogue.find(name, subject, CHECK_MAX_AGE_MS);
    return found.template
      ? checkWithDefaults(found.template, data, defaultsOf(name, subject))
      : { problems: [{ field: 'document.template', message: found.message }], warnings: [] };
  }

  return {
    async templates(subject = ''): Promise<TemplateInfo[]> {
      // A broken template is left out here; `check` and `render` say what is wrong with it.
      return catalogue
        .names(subject)
        .flatMap((name) => catalogue.find(name, subject).template ?? [])
        .map(({ name, digest, schema, sample, files }) => ({
          name,
          digest,
          schema,
          sample,
          messages: messageNames(files),
          defaults: defaultsOf(name, subject),
        }));
    },

    check: async (name, data, subject): Promise<Problem[]> => check(name, data, subject).problems,

    inspect: async (name, data, subject): Promise<DataCheck> => check(name, data, subject),

    async render(name: string, data: unknown, subject = '', lane = subject): Promise<RenderResult> {
      const found = catalogue.find(name, subject);
      if (!found.template) return { status: 'stopped', cause: found.cause, message: found.message };
      const { template } = found;
      const defaults = defaultsOf(name, subject);
      const { problems } = checkWithDefaults(template, data, defaults);
      // An operator can mend those, so they must not spend the key.
      if (problems.some(({ message }) => message.endsWith(IN_DEFAULTS)))
        return { status: 'stopped', cause: 'template-error', message: describeProblems(problems) };
      if (problems.length) return { status: 'invalid-data', problems };
      try {
        const toolkit = currentToolkit();
        const reply = await pool.render(lane, {
          identity: `${name} ${template.digest} ${toolkit.identity}`,
          name,
          files: template.files,
          library: toolkit.library,
          fonts: [...toolkit.fonts, ...template.fonts],
          // In canonical form, so that the order of keys cannot change the bytes.
          data: canonicalize(template.withPlainRates(withDefaults(data, defaults))) ?? 'null',
        });
        if (reply.status === 'stopped') return reply;
        return { ...reply, templateDigest: template.digest, renderer: toolkit.identity, defaults };
      } catch (error) {
        return stoppedBy(error);
      }
    },

    async message(name, data, message, subject, hasDefaults): Promise<MessageResult> {
      const found = catalogue.find(name, subject, CHECK_MAX_AGE_MS);
      if (!found.template) return { status: 'stopped', cause: found.cause, message: found.message };
      try {
        const whole = hasDefaults ? data : withDefaults(data, defaultsOf(name, subject));
        return { status: 'composed', message: messages().compose(found.template, message, whole) };
      } catch (error) {
        return stoppedBy(error);
      }
    },

    close: (): Promise<void> => pool.close(),
  };
}
