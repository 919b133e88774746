// One tab of the browser. Every request that it makes is answered from the template's files, or fails.
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Browser, CDPSession, Protocol } from 'puppeteer-core';
import { mediaTypeOfName } from '../../protocol/media-types';
import { messageOf } from '../../protocol/problems';
import { decodeFile } from '../folder';
import { isCutShort } from '../images';
import type { RenderJob } from '../renderer/messages';
import { DEFAULT_FONT, type Gap, INSPECT } from './inspect';

export type Fault = Gap | { kind: 'outside' | 'missing' | 'linked-svg' | 'unprintable'; name: string };

/** The sandbox stops scripts, forms and a meta refresh. */
const POLICY = [
  'sandbox allow-same-origin',
  "default-src 'none'",
  "img-src 'self' data:",
  "font-src 'self' data:",
  "style-src 'self' data: 'unsafe-inline'",
].join('; ');
/** The kinds of request whose failure changes what is printed. */
const SHOWN = new Set<string | undefined>(['Image', 'Font', 'Stylesheet']);
/** An SVG that is shown as an image loads no other file, and leaves its place empty. */
const LINKS_TO_FILE =
  /<(image|use|feImage)\b[^>]*\bhref\s*=\s*["'](?!#|data:)|@import|url\(["']?(?!data:)[\w./]/;
/** A tab keeps something of each document until it goes to another address. */
const PRINTS_PER_VISIT = 50;
/** The tab draws each document on its screen too, which nobody sees. */
const SCREEN = { width: 700, height: 1, deviceScaleFactor: 1, mobile: false };
const A4_INCHES = { paperWidth: 210 / 25.4, paperHeight: 297 / 25.4 };

/** A stay at one address, for one version of one template. */
interface Visit {
  job: RenderJob;
  /** New for each, so that nothing in the browser's caches can reach another template. */
  origin: string;
  frameId: string;
  prints: number;
}

function decodePath(path: string): string {
  try {
    return decodeURIComponent(path).normalize('NFC');
  } catch {
    return path;
  }
}

async function findFile({ files, fonts }: RenderJob, wanted: string): Promise<Uint8Array | undefined> {
  const isWanted = (name?: string): boolean => name?.normalize('NFC') === wanted;
  const font = fonts.find(({ name }) => isWanted(name));
  return font
    ? readFile(font.path).catch(() => undefined)
    : Object.entries(files).find(([name]) => isWanted(name))?.[1];
}

export class Printer {
  private visit?: Visit;
  private faults: Fault[] = [];
  /** What this document has had to ask for, by request. */
  private readonly addresses = new Map<string, string>();
  /** Those that the page has loaded, and that have yet to be tried. */
  private images: string[] = [];

  private constructor(private readonly session: CDPSession) {}

  /** It speaks the protocol itself: Puppeteer's `Page` follows events that nothing here needs, at a cost for each print. */
  static async open(browser: Browser, onCrash: () => void): Promise<Printer> {
    const tab = await browser.waitForTarget((target) => target.type() === 'page');
    const session = await tab.createCDPSession();
    const printer = new Printer(session);
    session.on('Inspector.targetCrashed', onCrash);
    // An answer fails only if the page no longer waits for it.
    session.on('Fetch.requestPaused', (request) => void printer.answer(request).catch(() => {}));
    session.on('Network.requestWillBeSent', ({ requestId, request, type }) => {
      if (SHOWN.has(type) || request.url.includes('.svg')) printer.addresses.set(requestId, request.url);
    });
    session.on('Network.requestServedFromCache', ({ requestId }) => printer.addresses.delete(requestId));
    session.on('Network.loadingFailed', ({ requestId }) => printer.noteFailure(requestId));
    await Promise.all([
      session.send('Emulation.setScriptExecutionDisabled', { value: true }),
      // So that what is inspected is what is printed.
      session.send('Emulation.setEmulatedMedia', { media: 'print' }),
      session.send('Emulation.setDeviceMetricsOverride', SCREEN),
      session.send('Fetch.enable'),
      session.send('Network.enable', { maxTotalBufferSize: 0, maxResourceBufferSize: 0 }),
      session.send('Page.enable'),
      session.send('Page.setFontFamilies', {
        fontFamilies: { standard: DEFAULT_FONT, sansSerif: DEFAULT_FONT },
      }),
    ]);
    return printer;
  }

  async print(job: RenderJob, html: string): Promise<Buffer | Fault> {
    const isOver = this.visit?.job.identity !== job.identity || this.visit.prints >= PRINTS_PER_VISIT;
    const visit = (!isOver && this.visit) || (await this.beginVisit(job));
    visit.prints++;
    [this.faults, this.images] = [[], []];
    this.addresses.clear();
    await Promise.all([
      new Promise((resolve) => this.session.once('Page.loadEventFired', resolve)),
      this.session.send('Page.setDocumentContent', { frameId: visit.frameId, html }),
    ]);
    const result = this.faults[0] ?? (await this.toPdf().catch((error: unknown) => this.explain(error)));
    // The tab would not ask again for what has failed, so the next document's gap would go unseen.
    if (!Buffer.isBuffer(result)) this.visit = undefined;
    return result;
  }

  private async beginVisit(job: RenderJob): Promise<Visit> {
    const visit = { job, origin: `http://${randomUUID()}.template.invalid/`, frameId: '', prints: 0 };
    this.visit = visit;
    const { frameId, errorText } = await this.session.send('Page.navigate', { url: visit.origin });
    if (errorText) throw new Error(errorText);
    // This load must be over, or its event would pass for that of the first document.
    while (
      !(await this.evaluate(`location.href === '${visit.origin}' && document.readyState === 'complete'`))
    );
    return Object.assign(visit, { frameId });
  }

  private async evaluate(expression: string): Promise<unknown> {
    const { result, exceptionDetails } = await this.session.send('Runtime.evaluate', {
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(result.description?.split('\n')[0] ?? exceptionDetails.text);
    return result.value;
  }

  /** If the tab has crashed, it does not answer this, and the process ends. */
  private async explain(error: unknown): Promise<Fault> {
    await this.evaluate('0');
    return this.faults[0] ?? { kind: 'unprintable', name: messageOf(error) };
  }

  private async toPdf(isRepeat = false): Promise<Buffer | Fault> {
    const fault = await this.inspect();
    if (fault) return fault;
    const loaded = this.addresses.size;
    const { data } = await this.session.send('Page.printToPDF', {
      ...A4_INCHES,
      preferCSSPageSize: true,
      printBackground: true,
      generateTaggedPDF: true,
    });
    // What only the margins show is asked for during the print, which does not wait for a font.
    if (this.addresses.size > loaded && !isRepeat) return this.toPdf(true);
    return this.faults[0] ?? Buffer.from(data, 'base64');
  }

  private async inspect(): Promise<Fault | undefined> {
    const call = `(${INSPECT})(${JSON.stringify(this.images.splice(0))}, ${JSON.stringify(this.visit?.job.name)})`;
    const gap = (await this.evaluate(call)) as Gap | undefined;
    return this.faults[0] ?? (gap && { ...gap, name: this.inFolder(gap.name) ?? gap.name });
  }

  private inFolder(address: string): string | undefined {
    return this.visit && address.startsWith(this.visit.origin)
      ? decodePath(new URL(address).pathname.slice(1))
      : undefined;
  }

  private noteFailure(requestId: string): void {
    const address = this.addresses.get(requestId);
    if (address === undefined) return;
    const name = this.inFolder(address);
    this.faults.push(name === undefined ? { kind: 'outside', name: address } : { kind: 'missing', name });
  }

  private async answer({
    requestId,
    request,
    resourceType,
  }: Protocol.Fetch.RequestPausedEvent): Promise<unknown> {
    const name = this.inFolder(request.url);
    const send = (type: string, content: Uint8Array): Promise<unknown> =>
      this.session.send('Fetch.fulfillRequest', {
        requestId,
        responseCode: 200,
        responseHeaders: [
          { name: 'Content-Type', value: type },
          { name: 'Content-Security-Policy', value: POLICY },
          { name: 'Cache-Control', value: 'max-age=86400' },
          { name: 'X-DNS-Prefetch-Control', value: 'off' },
        ],
        body: Buffer.from(content).toString('base64'),
      });
    if (resourceType === 'Document' && name === '')
      return send('text/html; charset=utf-8', Buffer.from('<!doctype html>'));
    const content =
      name && this.visit && resourceType !== 'Document' && (await findFile(this.visit.job, name));
    if (!content)
      return this.session.send('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' });
    if (resourceType === 'Image') {
      this.images.push(request.url);
      // The browser would show its first part.
      if (isCutShort(content)) this.faults.push({ kind: 'image', name });
      if (/\.svg$/i.test(name) && LINKS_TO_FILE.test(decodeFile(content)))
        this.faults.push({ kind: 'linked-svg', name });
    }
    // The browser tells other images and fonts by their content.
    return send(
      resourceType === 'Stylesheet' ? 'text/css' : (mediaTypeOfName(name) ?? 'application/octet-stream'),
      content,
    );
  }
}
