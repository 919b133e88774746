// The metadata by which a reader knows a PDF/A-3 as Factur-X. Typst cannot write it, so an incremental update adds it.

export const ATTACHMENT_NAME = 'factur-x.xml';

const NAMESPACE = 'urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#';
const PROPERTIES = [
  ['DocumentType', 'INVOICE', 'The kind of document'],
  ['DocumentFileName', ATTACHMENT_NAME, 'The name of the embedded XML file'],
  ['Version', '1.0', 'The version of the XML schema'],
  ['ConformanceLevel', 'EN 16931', 'The profile of the embedded XML file'],
];

const element = (name: string, content: string, attributes = ''): string =>
  `<${name}${attributes}>${content}</${name}>`;
const resource = (prefix: string, fields: Record<string, string>): string =>
  element(
    'rdf:li',
    Object.entries(fields)
      .map(([name, value]) => element(`${prefix}:${name}`, value))
      .join(''),
    ' rdf:parseType="Resource"',
  );

/** PDF/A allows only properties whose schema the file describes. */
const SCHEMA = resource('pdfaSchema', {
  schema: 'Factur-X PDFA Extension Schema',
  namespaceURI: NAMESPACE,
  prefix: 'fx',
  property: element(
    'rdf:Seq',
    PROPERTIES.map(([name = '', , description = '']) =>
      resource('pdfaProperty', { name, valueType: 'Text', category: 'external', description }),
    ).join(''),
  ),
});
const DESCRIPTION = element(
  'rdf:Description',
  PROPERTIES.map(([name, value = '']) => element(`fx:${name}`, value)).join(''),
  ` rdf:about="" xmlns:fx="${NAMESPACE}"`,
);

const END_OF_SCHEMAS = '</rdf:Bag></pdfaExtension:schemas>';

/** It reads only what Typst writes: a plain table of offsets, and metadata that is not compressed. */
export function withFacturXMetadata(pdf: Uint8Array): Uint8Array {
  const text = Buffer.from(pdf).toString('latin1');
  const [, trailer = '', table] =
    /^trailer\s*<<(.*)>>\s*startxref\s*(\d+)/s.exec(text.slice(text.lastIndexOf('trailer'))) ?? [];
  // By the table, since the document's own text could look like anything.
  const offsets = text.slice(Number(table)).match(/^\d{10}(?= \d{5} [nf])/gm) ?? [];
  const objectAt = (number: string | undefined): string => text.slice(Number(offsets[Number(number)]));
  const number = /\/Metadata (\d+) 0 R/.exec(objectAt(/\/Root (\d+) 0 R/.exec(trailer)?.[1]))?.[1];
  const [head = '', length] = /^.*?\/Length (\d+).*?stream\n/s.exec(objectAt(number)) ?? [];
  const old = objectAt(number).slice(head.length, head.length + Number(length));
  if (!old.includes(END_OF_SCHEMAS))
    throw new Error("The renderer's PDF is not in the form that Factur-X metadata is added to.");

  const metadata = old
    .replace(END_OF_SCHEMAS, SCHEMA + END_OF_SCHEMAS)
    .replace('</rdf:RDF>', `${DESCRIPTION}</rdf:RDF>`);
  const object = `\n${number} 0 obj\n<< /Length ${metadata.length} /Type /Metadata /Subtype /XML >>\nstream\n${metadata}\nendstream\nendobj\n`;
  const entry = `${String(pdf.length + 1).padStart(10, '0')} 00000 n\r\n`;
  const update = `xref\n0 1\n0000000000 65535 f\r\n${number} 1\n${entry}trailer\n<<${trailer}  /Prev ${table}\n>>\nstartxref\n${pdf.length + object.length}\n%%EOF\n`;
  return Buffer.concat([pdf, Buffer.from(object + update, 'latin1')]);
}
