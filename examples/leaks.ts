// Lists the memory that a program never freed, by where it was allocated.
import { type CallStack, onAlloc, onFinish, onFree } from 'hipx';

const live = new Map<string, { size: bigint; stack: CallStack }>();

onAlloc(({ pid, id, size, stack }) => live.set(`${pid} ${id}`, { size, stack }));
onFree(({ pid, allocation }) => live.delete(`${pid} ${allocation?.id}`));

onFinish(() => {
  const sizesByStack = new Map<string, bigint[]>();
  for (const { size, stack } of live.values()) {
    const text = stack.toString();
    if (!sizesByStack.get(text)?.push(size)) sizesByStack.set(text, [size]);
  }
  for (const [stack, sizes] of sizesByStack) {
    console.error(`leaked ${sizes.reduce((a, b) => a + b)} bytes in ${sizes.length} allocation(s)\n${stack}`);
  }
});
