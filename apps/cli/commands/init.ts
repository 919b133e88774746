import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { CONFIG_NAME } from '../../../config/config';
import { packageFile } from '../../../config/package-file';
import { filesUnder } from '../../../documents/folder';
import { BUILT_IN_TEMPLATES } from '../../../documents/locations';
import { IDENTITY_KEY } from '../../../store/layout';
import { devDestinations } from '../../testkit/sandbox/config';
import { SANDBOX_PORT_OFFSET, temporalPort } from '../ports';
import { type CliCommand, EXIT, failure, paragraphs } from '../result';
import { table } from '../table';

const TEMPLATE = 'my-invoice';
const STORE = 'store';
/** Where "z29c dev" keeps its store while there is no project. */
const DEV_STORE = '.z29c/store';

const config = (
  store: string,
): string => `# The only copy of each document, and the evidence of each send. Git ignores it, so back it up.
store: { type: directory, path: ${store} }

# Each folder in here is a template. The built-in "invoice" and "letter" are always there too.
templates: ./templates

# These are the sandbox that "z29c dev" runs. Add your own beside them.
${stringify({ destinations: devDestinations(`http://127.0.0.1:${temporalPort() + SANDBOX_PORT_OFFSET}`) })}`;

/** The HTML invoice has the built-in one's schema, labels and messages. */
function templateFiles(isHtml: boolean): Record<string, string | Buffer> {
  const read = (folder: string): Record<string, Buffer> =>
    Object.fromEntries(
      filesUnder(join(BUILT_IN_TEMPLATES, folder)).map(({ name, path }) => [name, readFileSync(path)]),
    );
  const typst = read('invoice');
  if (!isHtml) return typst;
  const { 'main.typ': _, ...shared } = typst;
  // So that the form does not offer what only Typst can make.
  const schema = String(typst['schema.json']).replace('"pdf", "factur-x",', '"pdf",');
  return { ...shared, ...read('_html-invoice'), 'schema.json': schema };
}

/** By path inside the project. */
function projectFiles(store: string, isHtml: boolean): Record<string, string | Buffer> {
  const example = (name: string): string => readFileSync(packageFile('examples/batch', name), 'utf8');
  const data = JSON.parse(readFileSync(join(BUILT_IN_TEMPLATES, 'invoice/sample.json'), 'utf8'));
  const first = {
    subject: 'acme',
    key: `invoice-${data.number}`,
    document: { template: TEMPLATE, filename: `${data.number}.pdf`, data },
    deliveries: [{ destination: 'keyed' }],
  };
  return {
    [CONFIG_NAME]: config(store),
    'command.json': `${JSON.stringify(first, null, 2)}\n`,
    'invoices.csv': example('invoices.csv'),
    'invoices.spec.yaml': example('invoices.spec.yaml').replace('template: invoice', `template: ${TEMPLATE}`),
    ...Object.fromEntries(
      Object.entries(templateFiles(isHtml)).map(([name, content]) => [
        `templates/${TEMPLATE}/${name}`,
        content,
      ]),
    ),
  };
}

const isVisible = (name: string): boolean => !name.startsWith('.');

const MOVE_IT = `The config names the store that is already in ${DEV_STORE}. To keep it in sight, stop Z29C, move that folder to ${STORE}, and change store.path.`;

const NEXT_STEPS = [
  [`z29c render ${TEMPLATE} --out invoice.pdf`, '# see the template'],
  ['z29c dev', '# in another terminal'],
  ['z29c send command.json --wait', '# deliver one invoice'],
  ['z29c batch invoices.csv --spec invoices.spec.yaml --wait', '# and a spreadsheet of them'],
];

export const command: CliCommand<{ html?: boolean }> = {
  configure(declared) {
    declared
      .argument('[directory]', 'default: this one')
      .option('--html', 'start from an invoice in HTML, which needs Chromium');
  },
  async run([directory = '.'], { html = false }) {
    const has = (...path: string[]): boolean => existsSync(join(directory, ...path));
    // A new store would not know what the old one has sent.
    const store = has(DEV_STORE, IDENTITY_KEY) && !has(STORE, IDENTITY_KEY) ? DEV_STORE : STORE;
    const files = projectFiles(store, html);
    const existing = Object.keys(files).filter((name) => has(name));
    if (has(store) && !has(store, IDENTITY_KEY) && readdirSync(join(directory, store)).some(isVisible))
      existing.push(`${store}/`);
    if (existing.length) {
      const text = `Nothing was written, because ${directory} already has ${existing.join(', ')}. Name another folder.`;
      return failure(EXIT.refused, 'exists', text, { files: existing });
    }
    // Both hold customers' documents, which must stay out of version control.
    for (const folder of [store, '.z29c'])
      if (!has(folder, '.gitignore')) files[`${folder}/.gitignore`] = '*\n';
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, name)), { recursive: true });
      writeFileSync(join(directory, name), content, { flag: 'wx' });
    }
    const names = Object.keys(files);
    const where = directory === '.' ? 'Next:' : `Next, in ${directory}:`;
    const written = names.map((name) => `  ${name}`).join('\n');
    const text = paragraphs(
      `Wrote:\n${written}`,
      store !== STORE && MOVE_IT,
      `${where}\n${table(NEXT_STEPS, '  ')}`,
    );
    return { json: { directory, files: names }, text };
  },
};
