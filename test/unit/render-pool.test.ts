import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  bytesOf,
  ENDLESS,
  folderWith,
  openDocuments,
  processes,
  renderersOf,
  sampleOf,
  templateFiles,
} from '../support/documents';
import { ROOT } from '../support/processes';
import { eventually } from '../support/waiting';

const invoice = sampleOf('invoice');
const templates = folderWith({
  ...templateFiles('endless', ENDLESS),
  ...templateFiles('greedy', '#{ let all = (); for a in range(99999) { all.push(str(a) * 1000000) } }'),
  ...templateFiles('brief', '#{ for a in range(2000) { for b in range(2000) { } } } Done'),
});

/** A parent in a process group of its own, which has a renderer at work on `template` when this resolves. */
async function parentRendering(template) {
  const script = `process.on('SIGINT', () => {});
    const documents = require('./dist/documents/create-documents').createDocuments(
      { templates: [{ path: ${JSON.stringify(templates)} }], fonts: [], render: { timeoutMs: 100000, memoryMb: 2048 } });
    documents.render('letter', { title: 'a', body: 'b' }).then(() => {
      documents.render('${template}', {}).then(({ status }) => process.send(status, () => process.disconnect()));
      setTimeout(() => process.send('started'), 50);
    })`;
  const parent = spawn(process.execPath, ['-e', script], {
    cwd: ROOT,
    detached: true,
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  const messages: unknown[] = [];
  parent.on('message', (message) => messages.push(message));
  const closed = once(parent, 'close');
  await once(parent, 'message');
  const renderers = renderersOf(parent.pid).map(({ pid }) => pid);
  expect(renderers).toHaveLength(1);
  return { parent, messages, closed, renderer: renderers[0] };
}

const gone = (pid) => eventually(() => !processes().some((one) => one.pid === pid));

it('kills a render at its time limit and says so', async () => {
  const documents = openDocuments({ templates, render: { timeoutMs: 300, memoryMb: 2048 } });
  expect(await documents.render('endless', {})).toEqual({
    status: 'stopped',
    cause: 'render-limit',
    message: expect.stringContaining('time limit of 300ms; raise render.timeout'),
  });
});

it('kills a render at its memory limit, while other documents go on', async () => {
  const documents = openDocuments({ templates, render: { timeoutMs: 100_000, memoryMb: 300 } });
  const [greedy, ...others] = await Promise.all(
    ['greedy', 'invoice', 'invoice'].map((name) => documents.render(name, invoice)),
  );
  expect(greedy).toMatchObject({
    cause: 'render-limit',
    message: expect.stringContaining('memory limit of 300 MB'),
  });
  expect(others.map(({ status }) => status)).toEqual(['rendered', 'rendered']);
  await documents.close();
});

it('renders an invoice that queued behind more endless renders than there are processes', async () => {
  const documents = openDocuments({ templates });
  const ended = jest.fn();
  const endless = Array.from({ length: 4 }, () => documents.render('endless', {}).finally(ended));
  await bytesOf(documents, 'invoice', invoice);
  expect(ended).not.toHaveBeenCalled();

  const outcomes = Promise.allSettled(endless);
  await documents.close();
  expect((await outcomes).map(({ status }) => status)).toEqual(Array(4).fill('rejected'));
  expect(renderersOf(process.pid)).toEqual([]);
});

it('renders again when something else kills the renderer', async () => {
  const documents = openDocuments({ templates });
  await bytesOf(documents, 'invoice', invoice);
  const [{ pid }] = renderersOf(process.pid);
  const result = documents.render('brief', {});
  process.kill(pid, 'SIGKILL');
  expect((await result).status).toBe('rendered');
  await documents.close();
});

it('leaves no renderer behind when the parent is killed in the middle of a render', async () => {
  const { parent, renderer } = await parentRendering('endless');
  parent.kill('SIGKILL');
  await gone(renderer);
});

it("outlives a Ctrl-C to its parent's group and a SIGTERM, and then lets the parent exit", async () => {
  const { parent, messages, closed, renderer } = await parentRendering('endless');
  process.kill(-parent.pid!, 'SIGINT');
  process.kill(renderer, 'SIGTERM');
  const second = await parentRendering('brief');
  expect(await second.closed).toEqual([0, null]);
  expect(second.messages).toContain('rendered');
  await gone(second.renderer);

  expect(renderersOf(parent.pid).map(({ pid }) => pid)).toEqual([renderer]);
  expect(messages).toEqual(['started']);
  parent.kill('SIGKILL');
  await closed;
});
