// What a service would write for itself: Liquid, and warm tabs of one Chromium, with no limits and no checks.
const { launch } = require('puppeteer-core');
const { findBrowser } = require('../../../dist/documents/html/find-browser');
const { computeExtras } = require('../../../dist/documents/invoice/extras');
const { computeVariables, createHtmlEngine, readWording } = require('../../../dist/documents/liquid');

/** It prints the same page in the same fonts, so it borrows the template's variables. */
exports.startBare = async (template, fontConfig, tabs) => {
  const sources = Object.fromEntries(
    Object.entries(template.files).map(([name, bytes]) => [name, String(bytes)]),
  );
  sources['main.html'] = sources['main.html'].replace(
    /<link rel="stylesheet".*/,
    `<style>${sources['style.css']}</style>`,
  );
  const [engine, wording] = [createHtmlEngine(sources), readWording(template)];
  const browser = await launch({
    executablePath: findBrowser(),
    pipe: true,
    env: { ...process.env, FONTCONFIG_FILE: fontConfig },
    args: [
      '--disable-gpu',
      '--disable-component-update',
      '--host-resolver-rules=MAP * ~NOTFOUND',
      '--font-render-hinting=none',
      ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
    ],
  });
  const idle = await Promise.all(Array.from({ length: tabs }, () => browser.newPage({ type: 'window' })));
  return {
    async print(data) {
      const page = idle.pop();
      const globals = {
        ...computeExtras(template.schema, data, template).about,
        ...computeVariables(template.schema, wording, data),
      };
      await page.setContent(engine.renderFileSync('main.html', {}, { globals }));
      const bytes = await page.pdf({ preferCSSPageSize: true, printBackground: true });
      idle.push(page);
      return bytes;
    },
    close: () => browser.close(),
  };
};
