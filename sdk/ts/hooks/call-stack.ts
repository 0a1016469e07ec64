import type { hipx_frame } from '#generated/internal';

import { structCodec } from '../api/build-schema.js';
import { type CallStack, Frame, stackOf } from '../api/call-stack.js';
import { LocalStorage } from '../api/storage.js';
import { entryOf } from '../base/group.js';
import { waitingThread } from '../bridge/waiting-thread.js';
import { native } from './functions.js';

const MAX_FRAMES = 64;

const frames = new Map<string, Frame>();

/** That of the thread whose hook is running. */
export function callStack(): CallStack {
  const thread = waitingThread('stack');
  const codec = structCodec('hipx_frame');
  const view = new DataView(new ArrayBuffer(MAX_FRAMES * codec.size));
  const storage = new LocalStorage(thread, view);
  const found = Array.from({ length: native.hipx_call_stack(view, MAX_FRAMES) }, (_, index) => {
    const raw = codec.read(storage, index * codec.size) as hipx_frame;
    const make = (): Frame => new Frame(raw.address, raw.module ?? '', raw.offset, raw.function ?? '');
    return entryOf(frames, `${thread.pid} ${raw.address} ${raw.offset}`, make);
  });
  return stackOf(found);
}
