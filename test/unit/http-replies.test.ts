import { CREATED, scriptedApi } from '../support/stand-ins/scripted-api';
import { type Said, serveHttp, useClosing } from '../support/stand-ins/serving';

const closing = useClosing();
const api = scriptedApi(closing);

describe('replies', () => {
  const replies = [
    { status: 409, field: 'error.code', equals: ['duplicate', 17], means: 'accepted' },
    { status: '2xx', field: 'ok', equals: false, means: 'refused' },
    { status: 200, field: 'errors', means: 'refused' },
    { status: [502, 503], means: 'try-later' },
    { status: 400, field: 'error.code', equals: 'expired', means: 'blocked' },
  ];

  test.each<[Said, string]>([
    [[409, { error: { code: 'duplicate' } }], 'accepted'],
    [[409, { error: { code: '17' } }], 'accepted'],
    [[409, { error: { code: 'busy' } }], 'unknown'],
    [[200, { ok: false }], 'refused'],
    [[200, '\ufeff{"ok":false}'], 'refused'],
    [[200, { ok: true, errors: [] }], 'accepted'],
    [[200, { errors: ['no'] }], 'refused'],
    [[200, '<html>Please log in</html>'], 'unknown'],
    [[400, { error: { code: 'expired' }, padding: 'x'.repeat(1e6) }], 'unknown'],
    [[400, { error: { code: 'expired' } }], 'credentials'],
    [[400, 'Bad request'], 'refused'],
    [[402], 'credentials'],
    [[404], 'credentials'],
    [[405], 'credentials'],
    [[415], 'credentials'],
    [[413], 'refused'],
    [[422], 'refused'],
    [[503], 'transient'],
    [[500], 'unknown'],
  ])('reply %# means what the first fitting rule says', async (said, meaning) => {
    const { trial, request } = await api([said], () => ({ contract: { replies } }));
    const outcome: any = await trial.send(request);
    expect(outcome.kind ?? outcome.status).toBe(meaning);
  });

  test.each<[object | undefined, Said, string | undefined]>([
    [undefined, [201, { id: 7 }], '7'],
    [undefined, [201, '', { location: '/documents/7' }], '/documents/7'],
    [undefined, [201, '{"id":9007199254740993}'], undefined],
    [{ field: 'data.items.0.ref' }, [200, { id: 1, data: { items: [{ ref: 'r' }] } }], 'r'],
    [{ field: 'constructor.name' }, [200, {}], undefined],
    [{ header: 'X-Message-Id' }, [202, { id: 1 }, { 'x-message-id': 'm' }], 'm'],
  ])('the reference at %j of %j is %s', async (reference, said, expected) => {
    const { trial, request } = await api([said], () => ({ reference }));
    expect(await trial.send(request)).toEqual({ status: 'accepted', reference: expected });
  });

  test.each<[string, (key: string) => Said, object]>([
    [
      'our item',
      (key) => [200, { data: [{ ref: 'x' }, { id: 5, ref: key }] }],
      { status: 'found', reference: '5' },
    ],
    ['two of ours', (key) => [200, { data: [{ ref: key }, { ref: key }] }], { details: { copies: 2 } }],
    ['an empty list', () => [200, { data: [] }], { status: 'absent' }],
    [
      "others' items, as when the filter is ignored",
      () => [200, { data: [{ ref: 'x' }] }],
      { status: 'cannot-tell' },
    ],
    ['no list', () => [200, { results: [] }], { status: 'cannot-tell' }],
    ['a 404', () => [404], { status: 'cannot-tell' }],
  ])('a search that answers with %s', async (_, answer, finding) => {
    const server = await closing(serveHttp(({ url }) => answer(url.searchParams.get('ref')!)));
    const lookup = { url: `${server.url}/?ref={effectKey}`, list: 'data', match: 'ref' };
    const { trial, request } = await api([CREATED], () => ({ contract: { lookup } }));
    expect(await trial.lookup(request)).toMatchObject(finding);
  });

  test('a 404 fails a withdrawal, and a send only where a rule says so', async () => {
    const { trial, request } = await api([[404]], (url) => ({
      contract: { replies: [{ status: 404, means: 'refused' }], withdraw: { url: `${url}/{reference}` } },
    }));
    expect([await trial.send(request), await trial.withdraw(request, 'a1')]).toMatchObject([
      { kind: 'refused' },
      { kind: 'refused' },
    ]);
  });

  test('an empty list is not taken for a document when the config expects no list', async () => {
    const { trial, request } = await api([[200, []]], (url) => ({
      contract: { lookup: { url: `${url}/?k={effectKey}` } },
    }));
    expect(await trial.lookup(request)).toEqual({
      status: 'cannot-tell',
      message: expect.stringContaining('set "list"'),
    });
  });

  test.each([
    ['a/b?c', '/documents/a%2Fb%3Fc/cancel'],
    ['/documents/7', '/documents/7/cancel'],
    ['/documents/7/?token=[secret]', '/documents/7/cancel'],
    ['/elsewhere/7', '/documents/%2Felsewhere%2F7/cancel'],
    ['/documents/%zz', '/documents/%2Fdocuments%2F%25zz/cancel'],
    ['/documents/', '/documents/%2Fdocuments%2F/cancel'],
    ['..', undefined],
    [undefined, undefined],
  ])('a withdrawal of the reference %s goes to %s', async (reference, path) => {
    const { requests, trial, request } = await api([[204]], (url) => ({
      contract: { withdraw: { url: `${url}/documents/{reference}/cancel`, method: 'POST' } },
    }));
    expect((await trial.withdraw(request, reference)).status).toBe(path ? 'accepted' : 'no-effect');
    expect(requests.map(({ method, url }) => `${method} ${url.pathname}`)).toEqual(
      path ? [`POST ${path}`] : [],
    );
  });
});
