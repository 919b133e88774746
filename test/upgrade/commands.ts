import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { Build } from './build';

export function commandsOf({ cli }: Build) {
  const describe = (...names: string[]) =>
    JSON.parse(
      execFileSync(process.execPath, ['-r', join(__dirname, 'describe-commands.js'), cli, ...names], {
        encoding: 'utf8',
      }),
    );
  // A command declares its flags only when it is named.
  return describe(...Object.keys(describe().commands));
}

/** What would stop a command line that worked before. */
export function commandBreaks(old, today, path = 'z29c'): string[] {
  const inputBreaks = (name: string, was, is): string[] => {
    if (!is) return was ? [`${name} is gone`] : [];
    if (is.required && !was?.required) return [`${name} is now required`];
    if (!was) return [];
    const narrowed = is.choices && !was.choices?.every((choice) => is.choices.includes(choice));
    const changed = ['short', 'value', 'variadic', 'default'].filter(
      (field) => was[field] && JSON.stringify(was[field]) !== JSON.stringify(is[field]),
    );
    return [
      ...changed.map((field) => `${name} has another ${field}`),
      ...(narrowed ? [`${name} has fewer choices`] : []),
    ];
  };
  const compare = (part: string, label: (key: string) => string) =>
    Object.keys({ ...old[part], ...today[part] }).flatMap((key) =>
      inputBreaks(`${path} ${label(key)}`, old[part][key], today[part][key]),
    );
  return [
    ...compare('arguments', (index) => `argument ${Number(index) + 1}`),
    ...compare('flags', String),
    ...Object.entries(old.commands).flatMap(([name, command]) =>
      today.commands[name]
        ? commandBreaks(command, today.commands[name], `${path} ${name}`)
        : [`${path} ${name} is gone`],
    ),
  ];
}
