import type { Config } from '../../../config/config';
import { templateNames } from '../../../documents/catalogue';
import { documentSettings } from '../../../documents/settings';
import { InvalidInputError } from '../../../protocol/problems';

/**
 * The subject by whose templates a spec's cells are converted. Nothing where a column gives it: then only templates
 * that are the same for every subject will do.
 */
export function specSubject(spec: unknown, config?: Config): string | undefined {
  const { subject, document, attachments } = Object(spec);
  if (typeof subject !== 'string') return undefined;
  if (!subject.includes('{')) return subject.normalize('NFC');
  const folders = (config && documentSettings(config).templates) ?? [];
  const owned = folders.filter(({ subjects }) => subjects).flatMap(templateNames);
  const template = [document, attachments]
    .flat()
    .map((file) => Object(file).template)
    .find((name) => owned.includes(name));
  if (!template) return undefined;
  const message = `comes from a column, and the template "${template}" is not the same for every subject; run a batch for each subject`;
  throw new InvalidInputError('spec', [{ field: 'subject', message }]);
}
