// Zstandard, which Node 20 lacks. The decoder can only start asynchronously, and a hook cannot wait for a
// promise, so it runs on a worker while the caller blocks.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';

import { readUint64, type Region } from './region.js';

const TIME_LIMIT_MS = 300_000;

const WORKER_SOURCE = `
  const { library, port, answered } = require('node:worker_threads').workerData;
  port.on('message', async ({ bytes, size }) => {
    try {
      const decoder = new (await import(library)).ZSTDDecoder();
      await decoder.init();
      const result = decoder.decode(bytes, size);
      port.postMessage(result, [result.buffer]);
    } catch (error) {
      port.postMessage(String(error));
    }
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  });
`;

let decoder: { port: MessagePort; answered: Int32Array } | undefined;

function startDecoder(): NonNullable<typeof decoder> {
  const library = pathToFileURL(createRequire(import.meta.url).resolve('zstddec')).href;
  const { port1, port2 } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { library, port: port2, answered };
  new Worker(WORKER_SOURCE, { eval: true, execArgv: [], workerData, transferList: [port2] }).unref();
  return { port: port1, answered };
}

/** Damaged input gives other bytes than it should, which the caller must notice. */
export function decompressZstd(bytes: Uint8Array, size: number): Uint8Array {
  const { port, answered } = (decoder ??= startDecoder());
  const copy = new Uint8Array(bytes);
  Atomics.store(answered, 0, 0);
  port.postMessage({ bytes: copy, size }, [copy.buffer]);
  Atomics.wait(answered, 0, 0, TIME_LIMIT_MS);
  const answer: unknown = receiveMessageOnPort(port)?.message;
  if (answer instanceof Uint8Array) return answer;
  decoder = undefined;
  port.close();
  throw new Error(typeof answer === 'string' ? answer : 'the decoder did not answer');
}

/** Where the header of the frame at the start of `region` states the unpacked size (RFC 8878). It ends the header. */
function contentSizeField(region: Region): { at: number; bytes: number } {
  const descriptor = region.read(4, 1, 'the compressed data').readUInt8();
  const isSingleSegment = (descriptor & 0x20) !== 0;
  const dictionaryBytes = [0, 1, 2, 4][descriptor & 3] ?? 0;
  return {
    at: 5 + (isSingleSegment ? 0 : 1) + dictionaryBytes,
    bytes: [isSingleSegment ? 1 : 0, 2, 4, 8][descriptor >> 6] ?? 0,
  };
}

/** 0 if the frame does not state it. */
export function zstdContentSize(region: Region): number {
  const { at, bytes } = contentSizeField(region);
  const field = Buffer.concat([region.read(at, bytes, 'the compressed data')], 8);
  return readUint64(field, 0) + (bytes === 2 ? 256 : 0);
}

/** The size of the frame at the start of `region`, from the headers of its blocks. */
export function zstdFrameSize(region: Region): number {
  const RUN_LENGTH_BLOCK = 1;
  const hasChecksum = (region.read(4, 1, 'the compressed data').readUInt8() & 4) !== 0;
  const field = contentSizeField(region);
  let at = field.at + field.bytes;
  for (let isLast = false; !isLast;) {
    const block = region.read(at, 3, 'the compressed data').readUIntLE(0, 3);
    isLast = (block & 1) !== 0;
    at += 3 + (((block >> 1) & 3) === RUN_LENGTH_BLOCK ? 1 : block >> 3);
  }
  return at + (hasChecksum ? 4 : 0);
}
