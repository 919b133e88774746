// Asks tsc whether today's declarations can stand in for a release's.
import { spawnSync } from 'node:child_process';
import {
  copyFileSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/processes';
import { buildAt } from './build';
import { copyDeclarations, frozenPackage } from './frozen-package';

/**
 * A program gets instances, `Dependencies` and `Appended` from the package and hands them back, so they may gain members.
 * Where the release's declarations refer to one, it becomes `any`; it is compared on its own as `NAMEReleased`.
 */
const HANDED_BACK = /^export (declare class|interface(?= (?:Dependencies|Appended)\b)) (\w+)/gm;

/** A snapshot's codes for denials are Z29C's own. Programs read them from a status, as text. */
const withoutDenialCodes = (text: string) =>
  text.replace(/(?<=denials: z\.ZodArray<)z\.Zod(Enum<\{[^}]*\}>|Type<.*(?=>;))/g, 'z.ZodString');

/** Only a config that names the PostgreSQL store gives its settings, and no program of 0.1.0 has one. */
const withoutPostgres = (text: string) =>
  text.replace(/, z\.ZodObject<\{[^{}]*type: z\.ZodLiteral<"postgres">;[^{}]*\}, z\.core\.\$strict>/, '');

const detach = (text: string) =>
  withoutDenialCodes(text)
    .replace(/^ *private (?!constructor).*\n/gm, '')
    .replace(HANDED_BACK, (_, kind, name) => {
      const value = kind === 'interface' ? '' : `export declare const ${name}: typeof ${name}Released;\n`;
      return `export type ${name} = any;\n${value}export ${kind} ${name}Released`;
    });

/** The lines of a program that compiles only if nothing that an entry exported is lost or narrowed. */
function assertions(entry: string, values: string[], released: string, file: string) {
  const read = (name) => readFileSync(join(released, name), 'utf8');
  const all = readdirSync(released, { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.d.ts'),
  );
  const text = read(`${file}.d.ts`);
  const listed = [...text.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(([, names]) =>
    names.split(','),
  );
  const declared = [...text.matchAll(/^export (?:interface|type) (\w+)/gm)].map(([, name]) => name);
  const names = new Set([...listed.map((name) => name.trim().split(' ').at(-1)!), ...declared, ...values]);

  return [...names].flatMap((name) => {
    const [old, today] = [`old_${entry}.${name}`, `today_${entry}.${name}`];
    const detached = all.find((each) => read(each).includes(` ${name}Released`));
    if (detached) {
      const whole = `import('./released/${detached.replace('.d.ts', '')}').${name}Released`;
      const statics = values.includes(name)
        ? [`Kept<StaticSide<typeof ${old}>, StaticSide<typeof ${today}>>`]
        : [];
      return [`Kept<${whole}, ${today}>`, ...statics];
    }
    if (values.includes(name)) return [`Kept<typeof ${old}, typeof ${today}>`];
    const [, parameters] =
      all.map((each) => new RegExp(`(?:interface|type) ${name}<(.*?)>`).exec(read(each))).find(Boolean) ?? [];
    const given = parameters ? `<${parameters.split(',').map(() => 'Sample')}>` : '';
    return [`FieldsKept<${old}${given}, ${today}${given}>`];
  });
}

/** What tsc objects to. `edit` changes today's declarations first. */
export function typeBreaks(version: string, edit = (text: string) => text): string[] {
  const { folder, entries } = frozenPackage(version);
  const today = buildAt(ROOT);
  const directory = mkdtempSync(join(tmpdir(), 'z29c-types-'));
  try {
    const released = join(directory, 'released');
    copyDeclarations(
      folder,
      released,
      Object.values(entries).map(({ file }) => file),
      detach,
    );
    copyDeclarations(today.dist, join(directory, 'today'), today.entries, (text) =>
      edit(withoutPostgres(withoutDenialCodes(text))),
    );
    symlinkSync(join(ROOT, 'node_modules'), join(directory, 'node_modules'));
    copyFileSync(join(__dirname, 'kept.d.ts'), join(directory, 'kept.d.ts'));
    const program = Object.entries(entries).flatMap(([entry, { file, values }]) => [
      `import type * as old_${entry} from './released/${file}';`,
      `import type * as today_${entry} from './today/${today.entries[entry]}';`,
      ...assertions(entry, values, released, file).map((type) => `true satisfies ${type};`),
    ]);
    program.push(
      `true satisfies Kept<import('./released/activities/dependencies').AppendedReleased, Parameters<NonNullable<today_worker.Dependencies['onAppend']>>[0]>;`,
    );
    writeFileSync(join(directory, 'program.ts'), program.join('\n'));
    const options =
      '--noEmit --strict --skipLibCheck --target es2023 --module node20 --types node --noErrorTruncation';
    const { status, stdout, stderr } = spawnSync(
      join(ROOT, 'node_modules', '.bin', 'tsc'),
      [...options.split(' '), 'program.ts', 'kept.d.ts'],
      { cwd: directory, encoding: 'utf8' },
    );
    if (status === 0) return [];
    return (stdout + stderr)
      .split(/^(?=\S)/m)
      .map((error) => error.replace(/^program\.ts\((\d+),\d+\)/, (_, line) => program[line - 1]));
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
