import { withDefaults } from '../protocol/defaults';
import {
  type Description,
  documentFacts,
  inReadersLanguage,
  markedValues,
  shortText,
} from '../protocol/document-facts';
import type { FileSource } from '../protocol/files';
import { describeAbout } from './about';
import { Catalogue } from './catalogue';
import type { DocumentSettings } from './documents';
import { computeBilled, findInvoice } from './invoice/totals';

/** A rebuild describes thousands a second, and need not look at the folder for each. */
const TEMPLATE_MAX_AGE_MS = 1000;
/** Of further fields to search, such as one in each line of a long invoice. */
const MAX_TEXTS = 100;

/** The subject's defaults of today lie under the data, unless it `hasDefaults` already. */
export type Describe = (document: FileSource, subject: string, hasDefaults?: boolean) => Description;

/** Says what a command's document is, by today's template. It never fails: the data may be invalid, or the template gone. */
export function createDescriber({ templates, defaults }: Partial<DocumentSettings> = {}): Describe {
  const catalogue = new Catalogue(templates);
  return ({ template, about, data: own = about }, subject, hasDefaults) => {
    if (!template) return { facts: own ? describeAbout(own) : {}, texts: [] };
    const found = catalogue.find(template, subject, TEMPLATE_MAX_AGE_MS).template;
    const schema = found?.schema ?? {};
    const data = hasDefaults ? own : withDefaults(own, defaults?.(subject, template));
    const facts = documentFacts(schema, data);
    if (facts.amount === undefined) Object.assign(facts, computeBilled(findInvoice(schema, data)));
    const texts = markedValues(schema, data).flatMap(
      ([role, value]) => (role === 'search' && shortText(value)) || [],
    );
    const { title } = inReadersLanguage(facts, data, found?.titles);
    if (title && title !== facts.title) texts.unshift(title);
    return { facts, texts: [...new Set(texts)].slice(0, MAX_TEXTS) };
  };
}
