// Declares the tensors that ggml carves from one buffer, so that llama.cpp's weights and cache are checked one by one:
//   hipx api add ggml --header allocator.h --library /path/to/libggml-base.so
//   hipx check tool.ts -- llama-cli ...
import { declareBuffer, functionsOf, type HookHandle, onEnter, onExit, type Pattern } from 'hipx';

// hipx's own types have the library only once it has been added.
const ggml = functionsOf('ggml' as never) as {
  ggml_get_first_tensor(context: bigint): bigint;
  ggml_get_next_tensor(context: bigint, tensor: bigint): bigint;
  ggml_get_data(tensor: bigint): bigint;
  ggml_get_name(tensor: bigint): string;
  ggml_backend_buft_get_alloc_size(type: bigint, tensor: bigint): bigint;
};

const tensorsByBuffer = new Map<bigint, HookHandle[]>();

onExit('ggml_backend_alloc_ctx_tensors_from_buft' as Pattern, (args, { result }) => {
  const { context, type } = args as unknown as { context: bigint; type: bigint };
  const handles = [];
  for (
    let tensor = ggml.ggml_get_first_tensor(context);
    tensor;
    tensor = ggml.ggml_get_next_tensor(context, tensor)
  ) {
    const address = ggml.ggml_get_data(tensor);
    // This size has the padding that the kernels for quantized types read.
    const size = ggml.ggml_backend_buft_get_alloc_size(type, tensor);
    if (address) handles.push(declareBuffer({ address, size, name: ggml.ggml_get_name(tensor) }));
  }
  tensorsByBuffer.set(result as bigint, handles);
});

onEnter('ggml_backend_buffer_free' as Pattern, (args) => {
  const { buffer } = args as unknown as { buffer: bigint };
  for (const handle of tensorsByBuffer.get(buffer) ?? []) handle.remove();
  tensorsByBuffer.delete(buffer);
});
