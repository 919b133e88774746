import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { CONFIG_NAME, Config, findConfig, loadConfig } from '../../../config/config';
import { ROLES } from '../../../protocol/api';
import { shortHash } from '../../../protocol/identity';
import { type AccessRule, accessSchema } from '../../gateway/access';
import { devDestinations } from '../../testkit/sandbox/config';

const OLD_HEADER = '# "z29c dev" writes this file at each start. To change it,';
/** For the demo, when the user's own config has the usual name. */
const DEMO_CONFIG_NAME = 'demo.yaml';
const TOKEN_FILE = 'dev-token';
const TOKEN_BYTES = 24;

/** One rule, for the subject of the examples. Its token stays in the data directory, so a link keeps working. */
function devAccess(directory: string): object[] {
  const file = join(directory, TOKEN_FILE);
  if (!existsSync(file))
    writeFileSync(file, randomBytes(TOKEN_BYTES).toString('hex'), { mode: 0o600, flush: true });
  return [{ token: `\${file:${file}}`, subject: 'acme', name: 'developer', roles: [...ROLES] }];
}

const headerFor = (body: string): string =>
  `# "z29c dev" writes this file at each start, until you change it. Checksum: ${shortHash(body)}\n`;

/** Whether writing the file would lose nothing. */
function isGenerated(file: string): boolean {
  if (!existsSync(file)) return true;
  const text = readFileSync(file, 'utf8');
  const body = text.slice(text.indexOf('\n') + 1);
  return text === headerFor(body) + body;
}

/** 0.1.0 left no way to tell whether its file was changed, so that is kept beside the new one. */
function setAsideIfOld(file: string): void {
  if (existsSync(file) && readFileSync(file, 'utf8').startsWith(OLD_HEADER)) renameSync(file, `${file}.old`);
}

/** The user's config, or else one for the sandbox, written where the other commands will find it. */
export function devConfig(
  options: { config?: string; demo?: boolean },
  directory: string,
  sandboxUrl: string,
): { config: Config; file: string; access?: AccessRule[] } {
  const usual = join(directory, CONFIG_NAME);
  const named = options.config || process.env.Z29C_CONFIG || CONFIG_NAME;
  if (resolve(named) !== usual) setAsideIfOld(usual);
  const generated = isGenerated(usual) ? usual : join(directory, DEMO_CONFIG_NAME);
  const found = findConfig(options.config);
  const own = found && (resolve(found) !== usual || generated !== usual) ? found : undefined;
  // The demo needs the sandbox, and must reach no real destination.
  const file = (!options.demo && own) || generated;
  if (own && options.demo)
    process.stderr.write(
      `The demo uses the sandbox, not ${own}. To use that config, run "z29c dev" without --demo.\n`,
    );
  if (file !== own) {
    const store = { type: 'directory', path: join(directory, 'store') };
    const body = stringify({
      store,
      destinations: devDestinations(sandboxUrl),
      access: devAccess(directory),
    });
    writeFileSync(file, headerFor(body) + body);
  }
  const config = loadConfig(file);
  if (config.written(['access'])) return { config, file };
  return {
    config,
    file,
    access: new Config({ access: devAccess(directory) }).read(['access'], accessSchema),
  };
}

/** The token goes in the fragment, which a browser sends to no server. The rule with the most roles shows the most. */
export function signedInLink(url: string, config: Config, access?: AccessRule[]): string {
  const rules = access ?? config.read(['access'], accessSchema);
  const [rule] = rules.toSorted((a, b) => b.roles.length - a.roles.length);
  return `${url}/#token=${encodeURIComponent(rule?.token ?? '')}`;
}
