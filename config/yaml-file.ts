import {
  type Document,
  isCollection,
  isScalar,
  LineCounter,
  parseDocument,
  visit,
  YAMLParseError,
} from 'yaml';
import { InvalidInputError, messageOf } from '../protocol/problems';
import { readTextFile } from './text-file';

/** The library compares every key with every other, and spells out nested keys again at each level. */
function checkKeys(document: Document): void {
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key) && !isCollection(key)) continue;
        const [start = 0, end = 0] = key.range ?? [];
        if (isCollection(key))
          throw new YAMLParseError(
            [start, end],
            'NON_STRING_KEY',
            'Put text that starts with a bracket in quotes',
          );
        if (seen.has(key.value))
          throw new YAMLParseError([start, end], 'DUPLICATE_KEY', 'Map keys must be unique');
        seen.add(key.value);
      }
    },
  });
}

export function readYamlFile(what: string, path: string): unknown {
  const text = readTextFile(what, path).replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  try {
    // A pretty error quotes the file, which may hold a secret.
    const document = parseDocument(text, {
      merge: true,
      uniqueKeys: false,
      prettyErrors: false,
      lineCounter,
    });
    if (document.errors[0]) throw document.errors[0];
    checkKeys(document);
    return document.toJS();
  } catch (error) {
    const at = error instanceof YAMLParseError && lineCounter.linePos(error.pos[0]);
    const message = messageOf(error) + (at ? ` at line ${at.line}, column ${at.col}` : '');
    throw new InvalidInputError(what, [{ field: path, message }]);
  }
}
