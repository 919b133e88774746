import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { CONFIG_NAME } from '../../config/config';
import { packageFile } from '../../config/package-file';
import { filesUnder } from '../../documents/folder';
import { BUILT_IN_TEMPLATES } from '../../documents/locations';
import { devDestinations } from '../../testing/sandbox/config';

import { SANDBOX_PORT_OFFSET, temporalPort } from '../ports';
import { type CliCommand, EXIT } from '../result';
import { table } from '../table';

const TEMPLATE = 'my-invoice';

const config = (): string => `# Where documents and the evidence of each send are kept. Back it up.
store: { type: directory, path: .z29c/store }

# Each folder in here is a template. The built-in "invoice" and "letter" are always there too.
templates: ./templates

# These are the sandbox that "z29c dev" runs. Add your own beside them.
${stringify({ destinations: devDestinations(`http://127.0.0.1:${temporalPort() + SANDBOX_PORT_OFFSET}`) })}`;

/** By path inside the project. */
function projectFiles(): Record<string, string | Buffer> {
  const example = (name: string): string => readFileSync(packageFile('examples/batch', name), 'utf8');
  const template = filesUnder(join(BUILT_IN_TEMPLATES, 'invoice'));
  const data = JSON.parse(readFileSync(join(BUILT_IN_TEMPLATES, 'invoice/sample.json'), 'utf8'));
  const first = {
    subject: 'acme',
    key: `invoice-${data.number}`,
    document: { template: TEMPLATE, filename: `${data.number}.pdf`, data },
    deliveries: [{ destination: 'keyed' }],
  };
  return {
    [CONFIG_NAME]: config(),
    'command.json': `${JSON.stringify(first, null, 2)}\n`,
    'invoices.csv': example('invoices.csv'),
    'invoices.spec.yaml': example('invoices.spec.yaml').replace('template: invoice', `template: ${TEMPLATE}`),
    ...Object.fromEntries(
      template.map(({ name, path }) => [`templates/${TEMPLATE}/${name}`, readFileSync(path)]),
    ),
  };
}

const NEXT_STEPS = [
  [`z29c render ${TEMPLATE} --out invoice.pdf`, '# see the template'],
  ['z29c dev', '# in another terminal'],
  ['z29c send command.json --wait', '# deliver one invoice'],
  ['z29c batch invoices.csv --spec invoices.spec.yaml --wait', '# and a spreadsheet of them'],
];

export const command: CliCommand = {
  configure(declared) {
    declared.argument('[directory]', 'default: this one');
  },
  async run([directory = '.']) {
    const files = projectFiles();
    const existing = Object.keys(files).filter((name) => existsSync(join(directory, name)));
    if (existing.length) {
      const text = `Nothing was written, because ${directory} already has ${existing.join(', ')}. Name another folder.`;
      return {
        json: { error: { type: 'exists', message: text, files: existing } },
        text,
        exit: EXIT.refused,
      };
    }
    // The store holds customers' documents, which must stay out of version control.
    if (!existsSync(join(directory, '.z29c/.gitignore'))) files['.z29c/.gitignore'] = '*\n';
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, name)), { recursive: true });
      writeFileSync(join(directory, name), content, { flag: 'wx' });
    }
    const names = Object.keys(files);
    const where = directory === '.' ? 'Next:' : `Next, in ${directory}:`;
    const text = `Wrote:\n${table(
      names.map((name) => [name]),
      '  ',
    )}\n\n${where}\n${table(NEXT_STEPS, '  ')}`;
    return { json: { directory, files: names }, text };
  },
};
