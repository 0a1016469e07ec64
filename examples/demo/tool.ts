import { hipError_t, memory, onEnter } from 'hipx';

// Run half of the blocks, and give the kernel another second argument.
onEnter('hipLaunchKernel', (args) => {
  args.numBlocks.x /= 2;
  memory.pointer('float32', args.args.at(1).value).value = 100;
});

// Pretend that the GPU has little memory.
onEnter('hipMalloc', (args, call) => {
  if (args.size > 64n << 20n) call.skip(hipError_t.hipErrorOutOfMemory);
});
