import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';

export const CHUNK_BYTES = 64 * 1024;

/** Bytes that wait on disk for their turn. The file has no name, so nobody else can open it and a crash leaves nothing. */
export class Spool {
  size = 0;
  crc = 0;
  private pending: Uint8Array[] = [];
  private written = 0;

  private constructor(private readonly file: FileHandle) {}

  static async open(): Promise<Spool> {
    const path = join(tmpdir(), `z29c-export-${randomUUID()}`);
    const file = await open(path, 'ax+', 0o600);
    await unlink(path).catch(async (error: unknown) => {
      await file.close();
      throw error;
    });
    return new Spool(file);
  }

  async append(bytes: Uint8Array): Promise<void> {
    this.pending.push(bytes);
    this.size += bytes.length;
    this.crc = crc32(bytes, this.crc);
    if (this.size - this.written >= CHUNK_BYTES) await this.flush();
  }

  private async flush(): Promise<void> {
    await this.file.appendFile(Buffer.concat(this.pending.splice(0)));
    this.written = this.size;
  }

  async *read(): AsyncIterable<Uint8Array> {
    await this.flush();
    for (let position = 0; position < this.size; ) {
      const { buffer, bytesRead } = await this.file.read({ buffer: Buffer.alloc(CHUNK_BYTES), position });
      if (!bytesRead) throw new Error("The export's temporary file was cut short");
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  close(): Promise<void> {
    return this.file.close();
  }
}
