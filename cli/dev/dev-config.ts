import { randomBytes } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CONFIG_NAME, Config, findConfig, loadConfig } from '../../config/config';
import { type AccessRule, accessSchema } from '../../gateway/access';
import { sandboxDestinations } from '../../testing/sandbox/config';

const HEADER = `# "z29c dev" writes this file at each start. To change it, copy it to ./${CONFIG_NAME}.\n`;
const TOKEN_FILE = 'dev-token';
const TOKEN_BYTES = 24;

/** One rule, for the subject of the examples. Its token stays in the data directory, so a link keeps working. */
function devAccess(directory: string): object[] {
  const file = join(directory, TOKEN_FILE);
  if (!existsSync(file))
    writeFileSync(file, randomBytes(TOKEN_BYTES).toString('hex'), { mode: 0o600, flush: true });
  return [{ token: `\${file:${file}}`, subject: 'acme', name: 'developer', roles: ['sender', 'reviewer'] }];
}

/** The user's config, or else one for the sandbox, written where the other commands will find it. */
export function devConfig(
  options: { config?: string; demo?: boolean },
  directory: string,
  sandboxUrl: string,
): { config: Config; file: string; access?: AccessRule[] } {
  const generated = join(directory, CONFIG_NAME);
  // The demo needs the sandbox, and must reach no real destination.
  const file = (!options.demo && findConfig(options.config)) || generated;
  if (file === generated) {
    const store = { type: 'directory', path: join(directory, 'store') };
    const content = { store, destinations: sandboxDestinations(sandboxUrl), access: devAccess(directory) };
    writeFileSync(file, HEADER + stringify(content));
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
