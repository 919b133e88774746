import { crc32, deflateSync } from 'node:zlib';
import { bytesOf, openDocuments, sampleOf } from '../support/documents';

const documents = openDocuments();
const uri = (type: string, content: string | Buffer) =>
  `data:image/${type};base64,${Buffer.from(content).toString('base64')}`;
const svg = (body: string, prologue = '') =>
  uri('svg+xml', `${prologue}<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">${body}</svg>`);
const SHAPE = '<rect width="5" height="5"/>';
const nested = (depth: number) => '<g>'.repeat(depth) + SHAPE + '</g>'.repeat(depth);
const each = (count: number, make: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => make(index)).join('');
/** Each level draws the one before it `uses` times. */
const reused = (levels: number, uses: number) =>
  `<defs><g id="a0">${SHAPE}</g>${each(levels, (level) => `<g id="a${level + 1}">${`<use href="#a${level}"/>`.repeat(uses)}</g>`)}</defs>`;

/** A black square of one bit a pixel. */
function png(side: number) {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const chunk = (type: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return [word(data.length), body, word(crc32(body))];
  };
  return uri(
    'png',
    Buffer.concat([
      Buffer.from('89504e470d0a1a0a', 'hex'),
      ...chunk('IHDR', Buffer.concat([word(side), word(side), Buffer.from([1, 0, 0, 0, 0])])),
      ...chunk('IDAT', deflateSync(Buffer.alloc((side / 8 + 1) * side))),
      ...chunk('IEND', Buffer.alloc(0)),
    ]),
  );
}
/** A comment, and then the header of a frame of 65,535 pixels each way. */
const HUGE_JPEG = uri('jpeg', Buffer.from('ffd8fffe00046869ffc2000b08ffffffff01011100ffd9', 'hex'));

it.each([
  ['groups 25,000 deep', svg(nested(25_000)), 'more than 200 deep'],
  ['a chain of uses', svg(reused(500, 1)), 'more than 200 deep'],
  ['a mask that masks itself', svg('<mask id="m"><rect mask="url(#m)"/></mask>'), 'more than 200 deep'],
  ['a billion uses', svg(reused(9, 10)), 'more than 100,000 elements'],
  ['groups inside an entity', svg('&e;', `<!DOCTYPE svg [<!ENTITY e '${nested(9)}'>]>`), 'an entity'],
  ['a deep SVG inside an SVG', svg(`<image href="${svg(nested(15_000))}"/>`), 'more than 200 deep'],
  ['a compressed SVG inside an SVG', svg(`<image href="${uri('svg+xml', '\x1f\x8b')}"/>`), 'holds an image'],
  ['an element that is never closed', svg('<g>'), 'not well-formed'],
  ['a PNG of 144 million pixels', png(12_000), '40 million pixels'],
  ['two large PNGs inside an SVG', svg(`<image href="${png(5600)}"/>`.repeat(2)), '40 million pixels'],
  ['a JPEG of four billion pixels', HUGE_JPEG, '40 million pixels'],
])('refuses %s by its field, with no render', async (_, logo, words) => {
  const problems = [{ field: 'document.data.logo', message: expect.stringContaining(words) }];
  const invoice = { ...sampleOf('invoice'), logo };
  expect(await documents.check('invoice', invoice)).toEqual(problems);
  expect(await documents.render('invoice', invoice)).toEqual(
    expect.objectContaining({ status: 'invalid-data', problems }),
  );
});

it('prints what drawing programs export, and what lies just inside the limits, in 300 MB', async () => {
  const capped = openDocuments({ render: { timeoutMs: 100_000, memoryMb: 300 } });
  const illustrator = svg(
    `<style><![CDATA[.a>b{fill:url(#g)}]]></style><linearGradient id="g">${'<stop offset="1"/>'.repeat(256)}</linearGradient>
    <a id="top" href="#top">${'<rect width="5" height="5" style="&st0;"/>'.repeat(500)}</a><image href="${png(800)}"/>`,
    '\ufeff<?xml version="1.0" encoding="utf-8"?>\n<!-- Generator -->\n<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd" [<!ENTITY st0 "fill:url(#g);">]>',
  );
  for (const logo of [illustrator, svg(nested(198)), svg(`${reused(4, 10)}<use href="#a4"/>`), png(6320)])
    expect((await bytesOf(capped, 'invoice', { ...sampleOf('invoice'), logo })).length).toBeGreaterThan(0);
});
