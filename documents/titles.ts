import { type Titles, titlesIn, titlesSchema } from '../protocol/document-facts';
import { decodeFile } from './folder';

function parseLabels(file: Uint8Array | undefined): Titles | undefined {
  try {
    return titlesSchema.parse(JSON.parse(decodeFile(file)));
  } catch {
    // A template need not have the file, and its render says what is wrong with it.
    return undefined;
  }
}

/** The entries of a template's `labels.json` that name its documents. */
export function readTitles(
  file: Uint8Array | undefined,
  schema: Record<string, unknown>,
): Titles | undefined {
  const labels = parseLabels(file);
  if (!labels) return undefined;
  const english = titlesIn(schema);
  return Object.fromEntries(
    Object.entries(labels).map(([language, words]) => [
      language,
      Object.fromEntries(Object.entries(words).filter(([name]) => english.includes(labels.en?.[name]))),
    ]),
  );
}
