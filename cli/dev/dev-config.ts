import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CONFIG_NAME, type Config, findConfig, loadConfig } from '../../config/config';
import { sandboxDestinations } from '../../sandbox/config';

const HEADER = `# "z29c dev" writes this file at each start. To change it, copy it to ./${CONFIG_NAME}.\n`;

/** The user's config, or else one for the sandbox, written where the other commands will find it. */
export function devConfig(
  options: { config?: string; demo?: boolean },
  directory: string,
  sandboxUrl: string,
): { config: Config; file: string } {
  const generated = join(directory, CONFIG_NAME);
  // The demo needs the sandbox, and must reach no real destination.
  const file = (!options.demo && findConfig(options.config)) || generated;
  if (file === generated) {
    const store = { type: 'directory', path: join(directory, 'store') };
    writeFileSync(file, HEADER + stringify({ store, destinations: sandboxDestinations(sandboxUrl) }));
  }
  return { config: loadConfig(file), file };
}
