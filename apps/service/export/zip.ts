// A ZIP writer whose memory does not grow with the number of files. yazl, zip-stream, zip.js, client-zip and fflate
// each keep 450 to 5,000 bytes a file until the end, which is 90 MB or more for 100,000 deliveries. Here the central
// directory waits on disk. Nothing is compressed, since nearly all of the bytes are PDFs, which are so already.
import { crc32 } from 'node:zlib';
import { Spool } from './spool';

export interface ZipFile {
  name: string;
  modifiedAt: Date;
  content: Uint8Array | Spool;
}

/** A field that holds its largest value says that the true one is in a ZIP64 record. */
const MAX_16 = 0xffff;
const MAX_32 = 0xffff_ffff;

const SIGNATURES = {
  localHeader: 0x04034b50,
  centralHeader: 0x02014b50,
  zip64End: 0x06064b50,
  zip64Locator: 0x07064b50,
  end: 0x06054b50,
};
const VERSIONS = { plain: 20, zip64: 45, madeOnUnix: 0x0300 + 45 };
const UTF8_NAMES = 0x0800;
const STORED = 0;
const ZIP64_EXTRA = 1;
/** A regular file that only its owner can read, as the archive is. */
const ATTRIBUTES = 0o100600 * 2 ** 16;

type Field = [bytes: 2 | 4 | 8, value: number];

function pack(...fields: Field[]): Buffer {
  const packed = Buffer.allocUnsafe(fields.reduce((sum, [bytes]) => sum + bytes, 0));
  let at = 0;
  for (const [bytes, value] of fields)
    at = bytes === 8 ? packed.writeBigUInt64LE(BigInt(value), at) : packed.writeUIntLE(value, at, bytes);
  return packed;
}

/** The format has no zone, so this is UTC like the CSV. It knows only the years 1980 to 2107. */
function dosTime(time: Date): number {
  const year = Math.min(Math.max(time.getUTCFullYear() - 1980, 0), 127);
  const day = (year << 9) | ((time.getUTCMonth() + 1) << 5) | time.getUTCDate();
  return (
    day * 2 ** 16 + ((time.getUTCHours() << 11) | (time.getUTCMinutes() << 5) | (time.getUTCSeconds() >> 1))
  );
}

const zip64Extra = (values: number[]): Buffer =>
  values.length
    ? pack([2, ZIP64_EXTRA], [2, values.length * 8], ...values.map((value): Field => [8, value]))
    : Buffer.alloc(0);

function packHeaders(file: ZipFile, size: number, offset: number): { local: Buffer; central: Buffer } {
  const { content, modifiedAt } = file;
  const name = Buffer.from(file.name);
  const isZip64 = size >= MAX_32 || offset >= MAX_32;
  // Once one value is in the ZIP64 record, all are: readers differ on a record that holds only some.
  const narrow = (value: number): Field => [4, isZip64 ? MAX_32 : value];
  const localExtra = zip64Extra(isZip64 ? [size, size] : []);
  const centralExtra = zip64Extra(isZip64 ? [size, size, offset] : []);
  const shared: Field[] = [
    [2, isZip64 ? VERSIONS.zip64 : VERSIONS.plain],
    [2, UTF8_NAMES],
    [2, STORED],
    [4, dosTime(modifiedAt)],
    [4, content instanceof Spool ? content.crc : crc32(content)],
    narrow(size),
    narrow(size),
    [2, name.length],
  ];
  const local = pack([4, SIGNATURES.localHeader], ...shared, [2, localExtra.length]);
  const central = pack(
    [4, SIGNATURES.centralHeader],
    [2, VERSIONS.madeOnUnix],
    ...shared,
    [2, centralExtra.length],
    [2, 0], // the comment's length
    [2, 0], // the disk
    [2, 0], // internal attributes
    [4, ATTRIBUTES],
    narrow(offset),
  );
  return {
    local: Buffer.concat([local, name, localExtra]),
    central: Buffer.concat([central, name, centralExtra]),
  };
}

/** `offset` and `size` are the central directory's. Each zero is the number of a disk, or the comment's length. */
function packEnd(files: number, offset: number, size: number): Buffer {
  const count: Field = [2, Math.min(files, MAX_16)];
  const narrow = (value: number): Field => [4, Math.min(value, MAX_32)];
  const end = pack([4, SIGNATURES.end], [2, 0], [2, 0], count, count, narrow(size), narrow(offset), [2, 0]);
  if (files < MAX_16 && offset + size < MAX_32) return end;
  const record = pack(
    [2, VERSIONS.madeOnUnix],
    [2, VERSIONS.zip64],
    [4, 0],
    [4, 0],
    [8, files],
    [8, files],
    [8, size],
    [8, offset],
  );
  const locator = pack([4, SIGNATURES.zip64Locator], [4, 0], [8, offset + size], [4, 1]);
  return Buffer.concat([pack([4, SIGNATURES.zip64End], [8, record.length]), record, locator, end]);
}

export async function* zip(files: AsyncIterable<ZipFile>): AsyncIterable<Uint8Array> {
  const directory = await Spool.open();
  try {
    let [count, offset] = [0, 0];
    for await (const file of files) {
      const { content } = file;
      const size = content instanceof Spool ? content.size : content.length;
      const { local, central } = packHeaders(file, size, offset);
      await directory.append(central);
      yield local;
      yield* content instanceof Spool ? content.read() : [content];
      count++;
      offset += local.length + size;
    }
    yield* directory.read();
    yield packEnd(count, offset, directory.size);
  } finally {
    await directory.close();
  }
}
