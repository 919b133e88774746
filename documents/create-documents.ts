import { defaultedPaths, withDefaults } from '../protocol/defaults';
import { documentFacts, documentName, inReadersLanguage } from '../protocol/document-facts';
import { UPLOAD_TEMPLATE } from '../protocol/files';
import { DEFINITION_VERSION, FIRST_DEFINITION } from '../protocol/names';
import { withoutControls } from '../protocol/printable';
import { describeProblems, fieldName, type Problem } from '../protocol/problems';
import { Catalogue } from './catalogue';
import type { DataCheck } from './data-schema';
import {
  type DocumentSettings,
  type Documents,
  IN_DEFAULTS,
  liesInDefaults,
  type MessageResult,
  type RenderResult,
  stoppedBy,
  type TemplateInfo,
  templateError,
} from './documents';
import { messageRefusal } from './invoice/rules/rules';
import { findInvoice } from './invoice/totals';
import { mayLackDefaults } from './mismatch';
import { makeJob } from './render-job';
import { RenderPool } from './render-pool';
import type { Template } from './template';
import { toolkitSource } from './toolkit';

/** A batch checks thousands of rows a second, and need not look at the folder for each. A render always looks. */
const CHECK_MAX_AGE_MS = 1000;

/** Most processes compose none, and never load its library. */
const messages = (): typeof import('./messages') => require('./messages');

/** `whole` is `data` on top of `defaults`. */
function checkWithDefaults(template: Template, whole: unknown, data: unknown, defaults: unknown): DataCheck {
  const found = template.check(whole);
  if (!defaults || !faultsIn(found).length) return found;
  const defaulted = defaultedPaths(data, defaults).map((path) => fieldName(['document', 'data', ...path]));
  const isDefaulted = (field: string): boolean =>
    defaulted.some((path) => field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`));
  const place = ({ field, message }: Problem): Problem => ({
    field,
    message: isDefaulted(field) ? message + IN_DEFAULTS : message,
  });
  return {
    ...found,
    problems: found.problems.map(place),
    refusals: found.refusals?.map(place),
  };
}

const faultsIn = ({ problems, refusals = [] }: DataCheck): Problem[] => [...problems, ...refusals];

function nameForReader(template: Template, whole: unknown): string | undefined {
  const facts = inReadersLanguage(documentFacts(template.schema, whole), whole, template.titles);
  return facts.title && documentName(facts);
}

export function createDocuments(settings: DocumentSettings): Documents {
  const catalogue = new Catalogue(settings.templates);
  const builtIn = new Catalogue();
  const currentToolkit = toolkitSource(settings.fonts);
  const pool = new RenderPool(settings.render);
  const defaultsOf = (name: string, subject: string): Record<string, unknown> | undefined =>
    settings.defaults?.(subject, name);
  const isBuiltIn = ({ name, digest }: Template): boolean =>
    builtIn.find(name, '', CHECK_MAX_AGE_MS).template?.digest === digest;

  function check(name: string, data: unknown, subject = ''): DataCheck {
    const found = catalogue.find(name, subject, CHECK_MAX_AGE_MS);
    if (!found.template)
      return { problems: [{ field: 'document.template', message: found.message }], warnings: [] };
    const defaults = defaultsOf(name, subject);
    const checked = checkWithDefaults(
      found.template,
      withoutControls(withDefaults(data, defaults)),
      data,
      defaults,
    );
    return checked.problems.length ? { ...checked, isBuiltIn: isBuiltIn(found.template) } : checked;
  }

  async function render(
    name: string,
    data: unknown,
    subject: string,
    lane: string,
    definition: number,
    isRepeat = false,
  ): Promise<RenderResult> {
    const found = catalogue.find(name, subject);
    if (!found.template) return found;
    const { template } = found;
    const defaults = defaultsOf(name, subject);
    const isNew = definition > FIRST_DEFINITION;
    const given = withDefaults(data, defaults);
    const whole = isNew ? withoutControls(given) : given;
    const checked = checkWithDefaults(template, whole, data, defaults);
    const problems = isNew ? faultsIn(checked) : checked.problems;
    // An operator can mend those, so they must not spend the key.
    if (problems.some(liesInDefaults)) return templateError(describeProblems(problems));
    if (problems.length) {
      return {
        status: 'invalid-data',
        problems,
        mayFitElsewhere: !isBuiltIn(template) || mayLackDefaults(problems, whole),
      };
    }
    try {
      const toolkit = currentToolkit();
      const job = makeJob(template, whole, toolkit, settings.render.browser);
      const reply = 'status' in job ? job : await pool.render(lane, job);
      // A main.js reads its folder for itself, so the digest is true of the result only if nothing has changed.
      if (template.main === 'main.js' && catalogue.find(name, subject).template?.stamp !== template.stamp)
        return !isRepeat
          ? await render(name, data, subject, lane, definition, true)
          : templateError(
              `${name} changed during the render; if its main.js writes files, keep them in os.tmpdir()`,
            );
      if (reply.status === 'stopped') return reply;
      return {
        ...reply,
        name: nameForReader(template, whole),
        templateDigest: template.digest,
        renderer: `${reply.renderer}, ${toolkit.identity}`,
        defaults,
      };
    } catch (error) {
      return stoppedBy(error);
    }
  }

  return {
    async templates(subject = '', withUpload = false): Promise<TemplateInfo[]> {
      // A broken template is left out here; `check` and `render` say what is wrong with it.
      return [...catalogue.names(subject), ...(withUpload ? [UPLOAD_TEMPLATE] : [])]
        .flatMap((name) => catalogue.find(name, subject).template ?? [])
        .map((template) => ({
          name: template.name,
          digest: template.digest,
          schema: template.schema,
          sample: template.sample,
          messages: template.messages,
          titles: template.titles,
          defaults: defaultsOf(template.name, subject),
        }));
    },

    check: async (name, data, subject): Promise<Problem[]> => faultsIn(check(name, data, subject)),

    inspect: async (name, data, subject): Promise<DataCheck> => check(name, data, subject),

    render: (
      name,
      data,
      subject = '',
      lane = subject,
      definition = DEFINITION_VERSION,
    ): Promise<RenderResult> => render(name, data, subject, lane, definition),

    async message(name, data, message, subject, hasDefaults): Promise<MessageResult> {
      const found = catalogue.find(name, subject, CHECK_MAX_AGE_MS);
      if (!found.template) return { ...found, isMissing: found.cause === 'unknown-template' };
      const { template } = found;
      try {
        const whole = withoutControls(hasDefaults ? data : withDefaults(data, defaultsOf(name, subject)));
        const refusal = messageRefusal(findInvoice(template.schema, whole), message);
        return { status: 'composed', message: messages().compose(template, message, whole), refusal };
      } catch (error) {
        return { ...stoppedBy(error), isMissing: !template.messages.includes(message) || undefined };
      }
    },

    close: (): Promise<void> => pool.close(),
  };
}
