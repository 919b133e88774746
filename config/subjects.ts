// Which subjects may use a destination or a folder of templates.
import { z } from 'zod';
import { label } from '../protocol/fields';
import { InvalidInputError, type Problem } from '../protocol/problems';

const ALL = 'all';

export const subjectsSetting = z
  .preprocess(
    (value) => (value === ALL ? undefined : typeof value === 'string' ? [value] : value),
    z
      .array(
        label.transform((subject) => subject.normalize('NFC')),
        { error: 'must be a list of subjects, or "all"' },
      )
      .min(1, 'must not be empty')
      .optional(),
  )
  .describe(
    'The subjects that may use it, as a list or `all`. It is required once the config has several subjects.',
  );

export const serves = ({ subjects }: { subjects?: readonly string[] }, subject: string): boolean =>
  subjects?.includes(subject) ?? true;

type Written = (path: readonly string[]) => unknown;

const RULE_LISTS = [['access'], ['gateway', 'oidc', 'rules'], ['nexus']];

/** As they are written, since a worker need not have the gateway's variables. Each placeholder counts as one. */
export function namedSubjects(written: Written): string[] {
  const subjects = RULE_LISTS.flatMap((path) => written(path)).map((rule) => Object(rule).subject);
  return [
    ...new Set(subjects.flatMap((subject) => (typeof subject === 'string' ? subject.normalize('NFC') : []))),
  ];
}

const inYaml = (text: string): string =>
  /^(?:[a-z]|\.+\/|\/)[\w./-]*$/i.test(text) ? text : JSON.stringify(text);

/** With two subjects, to leave `subjects` out would let each mail from the other's address, and read its templates. */
export function requireSubjects(written: Written): void {
  const named = namedSubjects(written);
  if (named.length < 2) return;
  const list = `subjects: [${inYaml(named[0] ?? '')}]`;
  const advise = (line: string): string =>
    `must say who may use it, since the access rules name several subjects; ${line} with those that may, or "subjects: all"`;
  const templates = written(['templates']);
  const owned = [
    ...Object.entries(written(['destinations']) ?? {}).map(([name, entry]) => [
      `destinations.${name}`,
      entry,
    ]),
    ...(Array.isArray(templates) ? templates.map((entry, index) => [`templates[${index}]`, entry]) : []),
  ];
  const problems = owned.flatMap(([field, entry]): Problem[] => {
    const { subjects } = Object(entry);
    if (subjects === undefined || subjects === null) return [{ field, message: advise(`add "${list}"`) }];
    const message =
      'could mean the subject "all"; write "subjects: [all]" for it alone, or list every subject';
    return subjects === ALL && named.includes(ALL) ? [{ field: `${field}.subjects`, message }] : [];
  });
  if (typeof templates === 'string') {
    const line = `write "templates: [{ path: ${inYaml(templates)}, ${list} }]"`;
    problems.push({ field: 'templates', message: advise(line) });
  }
  if (problems.length) throw new InvalidInputError('config', problems);
}
