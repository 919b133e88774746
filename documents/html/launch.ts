import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { type Browser, launch } from 'puppeteer-core';
import { SECOND } from '../../protocol/duration';

const START_WITHIN_MS = 25 * SECOND;
const LAST_WORDS_MS = 100;
const MAX_OUTPUT_LENGTH = 10_000;
/** An earlier one leaves out running headers and page numbers, and says nothing. */
const OLDEST_VERSION = 131;

const FLAGS = [
  // No name or address leads anywhere. This also covers what is no request of a page, such as a preconnect.
  '--host-resolver-rules=MAP * ~NOTFOUND',
  '--no-proxy-server',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--disable-gpu',
  // Each keeps a process ready that a printer never uses.
  '--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup',
  // Hinting fits letters to a screen's pixels, and spaces them unevenly on paper.
  '--font-render-hinting=none',
  // It does not start as root with its sandbox on.
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
];

/** Z29C's fonts come before the host's. Only Linux reads this. */
const FONT_CONFIG = `<?xml version="1.0"?>
<fontconfig>
  <dir prefix="relative">fonts</dir>
  <cachedir prefix="xdg">fontconfig</cachedir>
  <match>
    <edit name="family" mode="append" binding="weak">
      <string>Noto Sans</string><string>IBM Plex Sans Arabic</string><string>Noto Sans Hebrew</string>
    </edit>
  </match>
  <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
</fontconfig>`;

/** Everything that the browser writes goes into `scratch`. Throws with the reason if it does not start. */
export async function launchBrowser(
  executablePath: string,
  fonts: string[],
  scratch: string,
): Promise<{ browser: Browser; version: string }> {
  mkdirSync(join(scratch, 'fonts'));
  for (const [index, path] of fonts.entries())
    symlinkSync(path, join(scratch, 'fonts', index + extname(path)));
  writeFileSync(join(scratch, 'fonts.conf'), FONT_CONFIG);
  let output = '';
  // Puppeteer's own error says only that the pipe closed.
  process.stderr.once('pipe', (source: Readable) =>
    source.on('data', (chunk) => {
      output = (output + chunk).slice(-MAX_OUTPUT_LENGTH);
    }),
  );
  const browser = await Promise.race([
    launch({
      executablePath,
      args: FLAGS,
      env: { ...process.env, HOME: scratch, FONTCONFIG_FILE: join(scratch, 'fonts.conf') },
      userDataDir: join(scratch, 'profile'),
      // It opens no port, and the browser ends when the pipe closes, even if this process was killed.
      pipe: true,
      dumpio: true,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      // The watchdog keeps the time of a render.
      protocolTimeout: 0,
      networkEnabled: false,
      issuesEnabled: false,
      defaultViewport: null,
    }).catch(async () => {
      await setTimeout(LAST_WORDS_MS);
      const last = /:FATAL:.*?\] (.*)/.exec(output)?.[1] ?? output.trim().split('\n').at(-1);
      throw new Error(last || 'it ended at once');
    }),
    setTimeout(START_WITHIN_MS, undefined, { ref: false }),
  ]);
  if (!browser) throw new Error('it gave no answer');
  const version = (await browser.version()).split('/')[1] ?? '';
  if (Number.parseInt(version, 10) >= OLDEST_VERSION) return { browser, version };
  throw new Error(`it is version ${version}, and page numbers need ${OLDEST_VERSION} or later`);
}
