import { parseDocument } from 'yaml';
import { InvalidInputError, messageOf } from '../protocol/problems';
import { readTextFile } from './text-file';

export function readYamlFile(what: string, path: string): unknown {
  const document = parseDocument(readTextFile(what, path).replace(/\r\n?/g, '\n'), { merge: true });
  try {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS();
  } catch (error) {
    // The lines after the first quote the file, which may hold a secret.
    const message = messageOf(error).replace(/:?\n.*/s, '');
    throw new InvalidInputError(what, [{ field: path, message }]);
  }
}
