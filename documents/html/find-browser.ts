import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { noBrowser, type Stopped } from '../documents';

const USUAL_NAMES = [
  'chromium',
  'chromium-browser',
  'google-chrome',
  'google-chrome-stable',
  'chromium-headless-shell',
  'chrome-headless-shell',
];

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

const onPath = (name: string): string[] =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => join(folder, name));

/** It looks at each call, so a browser that was missing can be installed without a restart. */
export function findBrowser(setting?: string): string | Stopped {
  const paths = (setting ? [setting] : USUAL_NAMES).flatMap((name) =>
    isAbsolute(name) ? name : onPath(name),
  );
  return (
    paths.find(isProgram) ??
    noBrowser(
      setting
        ? `there is no program ${setting}; install Chromium there, or correct render.browser in the config`
        : 'there is no Chromium on PATH; install it, as with "apt install chromium", or name it in the config as render.browser',
    )
  );
}
