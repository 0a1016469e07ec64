// Counts the calls of hook_latency.cpp, with the kind of hook that it asks for.
import { type HookHandle, observe, onEnter, onFinish } from 'hipx';

let calls = 0;
let current: HookHandle | undefined;

function count(): void {
  calls++;
}

onEnter('hipApiName', ({ id }, call) => {
  current?.remove();
  if (id === 1) current = onEnter('hipPeekAtLastError', count);
  if (id === 2) current = observe('hipPeekAtLastError', count);
  call.skip(String(process.pid)); // for the program to pin Node
});

onFinish(() => console.log(calls));
