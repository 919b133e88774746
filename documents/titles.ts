import { type Titles, titlesIn, titlesSchema } from '../protocol/document-facts';
import { type Template, textOf } from './template';

const known = new WeakMap<Template, Titles | undefined>();

function readLabels({ files }: Template): Titles | undefined {
  try {
    return titlesSchema.parse(JSON.parse(textOf(files['labels.json'])));
  } catch {
    // A template need not have the file, and its render says what is wrong with it.
    return undefined;
  }
}

/** The entries of the template's `labels.json` that name its documents. */
export function readTitles(template: Template): Titles | undefined {
  if (known.has(template)) return known.get(template);
  const labels = readLabels(template);
  const english = titlesIn(template.schema);
  const titles =
    labels &&
    Object.fromEntries(
      Object.entries(labels).map(([language, words]) => [
        language,
        Object.fromEntries(Object.entries(words).filter(([name]) => english.includes(labels.en?.[name]))),
      ]),
    );
  known.set(template, titles);
  return titles;
}
