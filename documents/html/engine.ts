// Prints HTML templates with a browser that lasts as long as its renderer process.
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../protocol/problems';
import { excerpt } from '../../protocol/reasons';
import { noBrowser, stoppedBy, templateError } from '../documents';
import { lineAt, SetupError } from '../folder';
import { inFormat } from '../invoice/extras';
import { endRenderer } from '../renderer/descendants';
import { missingGlyphs, withoutData } from '../renderer/diagnostics';
import type { Engine, RenderJob, RenderReply, Runtime } from '../renderer/messages';
import { findUnsetText } from './glyphs';
import { launchBrowser } from './launch';
import { Markup } from './markup';
import { type Fault, Printer } from './printer';

const MAX_TEMPLATES = 8;
const IN_NO_FONT = '\u{10fffd}';
const [MAX_NAME_CHARACTERS, MAX_CAUSE_CHARACTERS] = [120, 250];

const FAULTS: Record<Fault['kind'], (name: string) => string> = {
  outside: (name) =>
    `${name} lies outside the template's folder, and is not fetched; copy the file into the folder`,
  missing: (name) => `${name} is not in the template's folder; add the file, or correct its name`,
  'linked-svg': (name) => `${name} links to another file, which an image cannot load; embed that in it`,
  embedded: (name) => `the tag ${name} is not printed; use <img> for a picture, and {% render %} for a part`,
  image: (name) => `${name} cannot be shown as an image; use a whole PNG, JPEG, SVG or WebP file`,
  unprintable: (why) => `Chromium could not print it (${why}); check its @page, or make the document smaller`,
  'font-file': (name) => `the font ${name} cannot be read; give its @font-face a whole TTF, OTF or WOFF file`,
  'font-family': (name) =>
    `there is no font ${name}; install it, load its file from the template's folder with @font-face, or end the font-family with sans-serif`,
};

/** It quotes only what the template's own files spell, since the data must stay out of Temporal and the logs. */
function describeFault(job: RenderJob, { sources }: Markup, { kind, name }: Fault): string {
  const describe = (place: string, what: string): string => `${job.name}/${place}: ${FAULTS[kind](what)}`;
  if (kind === 'unprintable') return describe('main.html', withoutData(name, job.data));
  if (!name) return describe('main.html', 'an empty address');
  // A style sheet in another folder spells only the end of a path.
  const spellings = [name, encodeURI(name), name.replace(/.*[/\\]/, '')].filter(Boolean);
  for (const spelling of spellings)
    for (const [file, source] of Object.entries(sources)) {
      const at = source.indexOf(spelling);
      if (at >= 0)
        return describe(`${file}:${lineAt(source, at)}`, `"${excerpt(spelling, MAX_NAME_CHARACTERS)}"`);
    }
  return describe('main.html', '"…", which the data gives,');
}

export async function startHtmlEngine(
  { browser: path, fonts }: Extract<Runtime, { main: 'main.html' }>,
  scratch: string,
): Promise<Engine> {
  // The pool tries the document once more in a new process.
  const crash = (): void => endRenderer(scratch);
  let started: Awaited<ReturnType<typeof launchBrowser>>;
  let printer: Printer;
  try {
    started = await launchBrowser(path, fonts, scratch);
    printer = await Printer.open(started.browser, crash);
  } catch (error) {
    const remedy = 'mend that, or name another Chromium in the config as render.browser';
    const message = `${path} did not start (${excerpt(messageOf(error), MAX_CAUSE_CHARACTERS)}); ${remedy}`;
    return { isSpent: true, render: () => noBrowser(message) };
  }
  started.browser.on('disconnected', crash);
  const markups = new LRUCache<string, Markup>({ max: MAX_TEMPLATES });

  /** A PDF names every missing character but the first. So the page is printed again, with another before it. */
  async function nameUnsetText(job: RenderJob, html: string): Promise<string[]> {
    const bytes = await printer.print(job, html.replace(/\P{ASCII}/gu, `${IN_NO_FONT}$&`));
    const unset = Buffer.isBuffer(bytes) ? findUnsetText(bytes) : undefined;
    return unset?.filter((text) => !text.includes(IN_NO_FONT)) ?? [];
  }

  async function print(job: RenderJob): Promise<RenderReply> {
    const markup = markups.get(job.identity) ?? new Markup(job);
    markups.set(job.identity, markup);
    const { html, xml } = markup.fill(JSON.parse(job.data));
    if (!html.trim()) return templateError(`${job.name}/main.html gives an empty page for this data`);
    const bytes = await printer.print(job, html);
    if (!Buffer.isBuffer(bytes)) return templateError(describeFault(job, markup, bytes));
    const unset = findUnsetText(bytes);
    if (unset) return missingGlyphs(unset.length ? unset : await nameUnsetText(job, html));
    return inFormat({ status: 'rendered', bytes, renderer: `Chromium ${started.version}` }, xml);
  }

  return {
    browser: started.browser.process()?.pid,
    render: (job) =>
      print(job).catch((error: unknown) => {
        if (!(error instanceof SetupError)) return stoppedBy(error);
        // Liquid's own words may quote a value, such as the name of a part that the data chose.
        const [, place = '', cause = error.message] = /^(\S+:\d+: )(.*)/s.exec(error.message) ?? [];
        return templateError(place + withoutData(cause, job.data));
      }),
  };
}
