// The pages of the manual that end in a generated part. What stands above the mark is written by hand.
import { readFileSync } from 'node:fs';
import { packageFile } from '../../config/package-file';
import { generateCommandsPage } from './commands-page';
import { generateConfigPage } from './config-page';

const MARK = '<!-- "npm run docs" generates the rest. -->';

export const GENERATORS: Record<string, () => string> = {
  'docs/reference/config.md': generateConfigPage,
  'docs/reference/commands.md': generateCommandsPage,
};

export function generatePage(path: string): string {
  const [written] = readFileSync(packageFile(path), 'utf8').split(MARK);
  return `${written}${MARK}\n\n${GENERATORS[path]()}\n`;
}
