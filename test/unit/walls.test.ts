// Templates and destinations belong to subjects.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { readBatch } from '../../apps/service/sheets/read-batch';
import { Config } from '../../config/config';
import { serves } from '../../config/subjects';
import { checkCommand } from '../../delivery/check-command';
import { openDestinations } from '../../destinations/destinations';
import { createDescriber } from '../../documents/describe';
import { documentSettings } from '../../documents/settings';
import { parseCommand } from '../../protocol/command';
import { folderWith, openDocuments, templateFiles, writeFiles } from '../support/documents';
import { readPdf } from '../support/pdf';

const rule = (subject) => ({ token: `token-${subject}`, subject, name: 'Ana', roles: ['sender'] });
const TWO = [rule('acme'), rule('globex')];
const MAIL = { type: 'smtp', url: 'smtp://127.0.0.1:1', from: 'billing@acme.example' };

describe('a config whose rules name two subjects', () => {
  const oidc = (...subjects) => ({ oidc: { rules: subjects.map((subject) => ({ subject })) } });

  it.each([
    ['tokens', { access: TWO }],
    ['claims', { gateway: oidc('acme', 'globex') }],
    ['a token and a claim', { access: [rule('acme')], gateway: oidc('globex') }],
    ['a variable that this process lacks', { access: [rule('acme'), rule('${OTHER}')] }],
  ])('by %s is refused, with every line to add', (_, rules) => {
    const destinations = {
      mail: MAIL,
      open: { ...MAIL, subjects: 'all' },
      empty: { ...MAIL, subjects: null },
    };
    expect(() => new Config({ ...rules, destinations, templates: './own' }, { env: {} })).toThrow(
      expect.objectContaining({
        problems: [
          {
            field: 'destinations.mail',
            message: expect.stringMatching(/"subjects: \[acme\]".*"subjects: all"/),
          },
          { field: 'destinations.empty', message: expect.stringContaining('"subjects: [acme]"') },
          {
            field: 'templates',
            message: expect.stringContaining('"templates: [{ path: ./own, subjects: [acme] }]"'),
          },
        ],
      }),
    );
  });

  it('is refused for one folder of several that states nothing', () => {
    const templates = [{ path: 'a', subjects: 'all' }, { path: 'b' }];
    expect(() => new Config({ access: TWO, templates })).toThrow(/: templates\[1\]: .*"subjects: \[acme\]"/);
  });

  it('is refused where "all" could be the subject of that name', () => {
    const config = (subjects) => () =>
      new Config({ access: [rule('all'), rule('acme')], destinations: { mail: { ...MAIL, subjects } } });
    expect(config('all')).toThrow('"subjects: [all]"');
    expect(config(['all'])).not.toThrow();
  });

  it('gives a destination to all, to a list, or to one', async () => {
    const stated = { all: 'all', list: ['acme', 'initech'], one: 'globex', named: ['all'] };
    const destinations = Object.fromEntries(
      Object.entries(stated).map(([name, subjects]) => [name, { ...MAIL, subjects }]),
    );
    const opened = await openDestinations(new Config({ access: TWO, destinations }));
    const all = await Promise.all(opened.names.map(opened.get));
    const namesFor = (subject) => all.filter((each) => serves(each!, subject)).map((each) => each!.name);
    expect([namesFor('acme'), namesFor('globex')]).toEqual([
      ['all', 'list'],
      ['all', 'one'],
    ]);
  });
});

it('asks nothing of a config with one subject, however its name is composed', () => {
  const access = [rule('Zürich'), rule('Zürich'.normalize('NFD'))];
  const config = new Config(
    { access, destinations: { mail: MAIL }, templates: './own' },
    { directory: '/etc' },
  );
  expect(documentSettings(config).templates).toEqual([{ path: '/etc/own' }]);
});

describe('folders of templates', () => {
  /** Each part says whose it is. */
  function template(folder, name, mark, source = mark) {
    const schema = {
      type: 'object',
      description: mark,
      properties: {
        [mark]: { type: 'string', 'x-index': 'number' },
        amount: { type: 'string', format: 'decimal' },
      },
    };
    const files = {
      ...templateFiles(name, `#import "/z29c/lib.typ": *\n${source}`, schema),
      [`${name}/sample.json`]: JSON.stringify({ [mark]: 'sample' }),
      [`${name}/messages/default.subject.liquid`]: mark,
      [`${name}/messages/default.text.liquid`]: '{{ data.bank | default: "no bank" }}',
    };
    return Object.fromEntries(Object.entries(files).map(([file, text]) => [`${folder}/${file}`, text]));
  }

  function install(more = {}, templates: object[] = []) {
    const directory = folderWith({
      ...template('acme', 'invoice', 'Acmes'),
      ...template('acme', 'merger', 'Secret'),
      ...template('acme', 'notice', 'Acmes'),
      ...template('globex', 'invoice', 'Globexs'),
      ...template('common', 'notice', 'Common'),
      ...more,
    });
    const config = new Config(
      {
        access: TWO,
        templates: [
          { path: 'acme', subjects: ['acme'] },
          { path: 'globex', subjects: ['globex'] },
          { path: 'common', subjects: 'all' },
          ...templates,
        ],
        defaults: { acme: { invoice: { bank: 'Acme Bank' } } },
        destinations: { mail: { ...MAIL, subjects: 'all' } },
      },
      { directory },
    );
    const settings = documentSettings(config);
    return { directory, config, settings, documents: openDocuments(settings) };
  }
  const textOf = (result) => (result.bytes ? readPdf(result.bytes).text : result);

  it('give each subject its own template of a name, and its own defaults', async () => {
    const { documents, settings } = install();
    const describe = createDescriber(settings);
    const seenBy = async (subject, name) => {
      const { sample, defaults } = (await documents.templates(subject)).find((each) => each.name === name)!;
      const data = { Acmes: 'a', Globexs: 'g', Common: 'c' };
      return [
        textOf(await documents.render(name, {}, subject)),
        ((await documents.message(name, {}, 'default', subject)) as any).message,
        sample,
        defaults,
        describe({ template: name, data }, subject).facts.number,
      ];
    };
    const acme = [
      'Acmes',
      { subject: 'Acmes', text: 'Acme Bank' },
      { Acmes: 'sample' },
      { bank: 'Acme Bank' },
      'a',
    ];
    const plain = (mark, number) => [
      mark,
      { subject: mark, text: 'no bank' },
      { [mark]: 'sample' },
      undefined,
      number,
    ];
    expect(await seenBy('acme', 'invoice')).toEqual(acme);
    expect(await seenBy('globex', 'invoice')).toEqual(plain('Globexs', 'g'));
    expect(await seenBy('acme', 'invoice')).toEqual(acme);
    expect(await seenBy('acme', 'notice')).toEqual(plain('Acmes', 'a'));
    expect(await seenBy('globex', 'notice')).toEqual(plain('Common', 'c'));
  });

  it.each(['globex', 'initech', ''])("answer %j as if acme's template did not exist", async (subject) => {
    const { documents } = install();
    const answers = async (name) =>
      JSON.stringify([
        await documents.check(name, {}, subject),
        await documents.render(name, {}, subject),
        await documents.message(name, {}, 'default', subject),
      ]).replaceAll(name, 'NAME');
    expect(await documents.check('merger', {}, 'acme')).toEqual([]);
    expect(await answers('merger')).toBe(await answers('absent'));
    expect((await answers('absent')) + JSON.stringify(await documents.templates(subject))).not.toMatch(
      /merger|Secret|Acme/,
    );
  });

  it("check a copy's message in its subject's template, and lay no defaults under it", async () => {
    const { documents, config } = install();
    const check = (subject) =>
      checkCommand(
        {
          documents,
          config,
          readKept: async () => ({ faults: [], files: [{ lineage: { template: 'merger', data: {} } }] }),
        },
        parseCommand({
          subject,
          key: 'k',
          document: { from: `delivery-${'0'.repeat(32)}` },
          deliveries: [{ destination: 'mail', params: { to: 'a@example.com', message: 'default' } }],
        }),
      );
    expect((await check('acme')).problems).toEqual([]);
    expect((await check('globex')).problems).toMatchObject([
      { message: expect.stringContaining('no template') },
    ]);
    expect(await documents.message('invoice', {}, 'default', 'acme', true)).toMatchObject({
      message: { subject: 'Acmes', text: 'no bank' },
    });
  });

  it('keep a template from the files of another folder, by path or by link', async () => {
    const { directory, documents } = install({
      ...template('globex', 'relative', 'G', '#read("../../acme/merger/sample.json")'),
      ...template('globex', 'linked', 'G', '#read("taken.json")'),
      ...template('globex', 'outside', 'G', '#read("taken.json")'),
      ...template('globex', 'friendly', 'G', '#read("taken.json")'),
      ...template('common', 'open', 'C', '#read("taken.json")'),
      'globex/relative/messages/default.text.liquid':
        '{% include "../../../acme/merger/messages/default.subject.liquid" %}',
      'password.json': '"Secret"',
    });
    const link = (from, to) => symlinkSync(join(directory, to), join(directory, from));
    const secret = join(directory, 'acme/merger/sample.json');
    writeFiles(directory, template('globex', 'absolute', 'G', `#read("${secret}")`));
    link('globex/linked/taken.json', 'acme/merger/sample.json');
    link('globex/whole', 'acme/merger');
    link('globex/outside/taken.json', 'password.json');
    link('common/open/taken.json', 'acme/merger/sample.json');
    link('globex/friendly/taken.json', 'common/notice/sample.json');

    expect(textOf(await documents.render('open', {}, 'acme'))).toContain('Secret');
    expect(textOf(await documents.render('friendly', {}, 'globex'))).toContain('Common');
    const stopped = {
      status: 'stopped',
      cause: 'template-error',
      message: expect.not.stringContaining('Secret'),
    };
    for (const name of ['relative', 'absolute', 'linked', 'whole', 'outside', 'open'])
      expect([name, await documents.render(name, {}, 'globex')]).toEqual([name, stopped]);
    expect(await documents.message('relative', {}, 'default', 'globex')).toEqual(stopped);
    expect(JSON.stringify(await documents.templates('globex'))).not.toContain('Secret');
  });

  it('stop only the subject whose folder is gone, or whose folders share a name', async () => {
    const { documents } = install(template('second', 'invoice', 'Second'), [
      { path: 'gone', subjects: ['initech'] },
      { path: 'second', subjects: ['acme'] },
    ]);
    const said = async (subject) => (await documents.check('invoice', {}, subject))[0]?.message;
    expect(await said('initech')).toContain('does not exist');
    expect(await said('acme')).toMatch(/acme.*second.*; keep one/);
    expect(await said('globex')).toBeUndefined();
  });

  it("read a sheet by its subject's template, and refuse a sheet that could be of either's", async () => {
    const { directory, documents, config } = install({ 'rows.csv': 'Owner;No;Amount\nacme;1;1.250\n' });
    const read = (subject, name) => {
      const document = { template: name, data: { amount: '{Amount}' } };
      const deliveries = [{ destination: 'mail', params: { to: 'a@example.com' } }];
      writeFiles(directory, { 'spec.yaml': JSON.stringify({ subject, key: '{No}', document, deliveries }) });
      const options = { spec: join(directory, 'spec.yaml'), locale: 'de' };
      return readBatch(join(directory, 'rows.csv'), options, { documents, config });
    };
    expect(JSON.parse((await read('acme', 'merger')).commands[0].json).document.data).toEqual({
      amount: '1250',
    });
    await expect(read('globex', 'merger')).rejects.toThrow('use one of: invoice, letter, notice,');
    await expect(read('{Owner}', 'invoice')).rejects.toThrow('a batch for each subject');
  });
});
