// Writes a llama model of two layers with seeded random weights, in version 3 of the GGUF format.

/** K-quants take rows of 256 weights. */
const WIDTH = 256;
const LAYERS = 2;
const HEADS = 4;
const KEY_HEADS = 2;
const HEAD_WIDTH = WIDTH / HEADS;
const ALIGNMENT = 32;

const VALUE_TYPE = { u32: 4, i32: 5, f32: 6, text: 8, list: 9 };
const TOKEN_TYPE = { normal: 1, unknown: 2, control: 3, byte: 6 };

const u32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const f32 = (value: number): Buffer => Buffer.from(Float32Array.of(value).buffer);
const text = (value: string): Buffer => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const list = (type: number, items: Buffer[]): Buffer =>
  Buffer.concat([u32(type), u64(items.length), ...items]);

/** With only these, each byte of a prompt is a token. */
const TOKENS: [text: string, type: number][] = [
  ['<unk>', TOKEN_TYPE.unknown],
  ['<s>', TOKEN_TYPE.control],
  ['</s>', TOKEN_TYPE.control],
  ...Array.from({ length: 256 }, (_, byte): [string, number] => [
    `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`,
    TOKEN_TYPE.byte,
  ]),
  ['\u2581', TOKEN_TYPE.normal],
  ...Array.from({ length: 60 }, (_, word): [string, number] => [`\u2581w${word}`, TOKEN_TYPE.normal]),
];

export const VOCABULARY_SIZE: number = TOKENS.length;

/** For llama-debug: one prompt, with a context whose cache takes 256 MiB. */
export const LARGE_CACHE_ARGS: readonly string[] = [
  ...['--ctx-size', '262144', '--prompt', 'The quick brown fox jumps over the lazy dog'],
  ...['--threads', '1', '--fit', 'off', '--no-warmup', '--save-logits', '--gpu-layers', '99'],
];

function metadata(): Buffer[] {
  const entry = (key: string, type: number, value: Buffer): Buffer =>
    Buffer.concat([text(key), u32(type), value]);
  const sizes = {
    context_length: 256,
    embedding_length: WIDTH,
    feed_forward_length: WIDTH,
    block_count: LAYERS,
    'attention.head_count': HEADS,
    'attention.head_count_kv': KEY_HEADS,
    'rope.dimension_count': HEAD_WIDTH,
  };
  const texts = TOKENS.map(([token]) => text(token));
  const scores = TOKENS.map(() => f32(0));
  const types = TOKENS.map(([, type]) => u32(type));
  return [
    entry('general.architecture', VALUE_TYPE.text, text('llama')),
    ...Object.entries(sizes).map(([key, size]) => entry(`llama.${key}`, VALUE_TYPE.u32, u32(size))),
    entry('llama.attention.layer_norm_rms_epsilon', VALUE_TYPE.f32, f32(1e-5)),
    entry('tokenizer.ggml.model', VALUE_TYPE.text, text('llama')),
    entry('tokenizer.ggml.tokens', VALUE_TYPE.list, list(VALUE_TYPE.text, texts)),
    entry('tokenizer.ggml.scores', VALUE_TYPE.list, list(VALUE_TYPE.f32, scores)),
    entry('tokenizer.ggml.token_type', VALUE_TYPE.list, list(VALUE_TYPE.i32, types)),
  ];
}

/** Each tensor's shape, with the length of a row first. */
function shapes(): [name: string, shape: number[]][] {
  const layer = {
    attn_norm: [WIDTH],
    attn_q: [WIDTH, WIDTH],
    attn_k: [WIDTH, HEAD_WIDTH * KEY_HEADS],
    attn_v: [WIDTH, HEAD_WIDTH * KEY_HEADS],
    attn_output: [WIDTH, WIDTH],
    ffn_norm: [WIDTH],
    ffn_gate: [WIDTH, WIDTH],
    ffn_up: [WIDTH, WIDTH],
    ffn_down: [WIDTH, WIDTH],
  };
  const ends = {
    token_embd: [WIDTH, VOCABULARY_SIZE],
    output_norm: [WIDTH],
    output: [WIDTH, VOCABULARY_SIZE],
  };
  const layers = Array.from({ length: LAYERS }, (_, index) =>
    Object.entries(layer).map(([name, shape]): [string, number[]] => [`blk.${index}.${name}`, shape]),
  );
  return [...Object.entries(ends), ...layers.flat()];
}

/** All in single precision; llama-quantize makes the other types. `change` may alter the weights of each tensor. */
export function tinyModel(change?: (name: string, weights: Float32Array) => void): Buffer {
  let state = 1;
  /** From -1 to 1, by Park and Miller's generator. */
  const random = (): number => (state = (state * 48271) % 0x7fffffff) / 0x40000000 - 1;

  const descriptions: Buffer[] = [];
  const tensors: Buffer[] = [];
  let offset = 0;
  for (const [name, shape] of shapes()) {
    // A matrix keeps the size of its input, so that every layer has a say in the result.
    const weight = (): number => (shape.length === 1 ? 1 + random() / 4 : random() * Math.sqrt(3 / WIDTH));
    const weights = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, weight);
    change?.(name, weights);
    descriptions.push(text(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    tensors.push(Buffer.from(weights.buffer));
    offset += weights.byteLength; // a multiple of the alignment
  }
  const entries = metadata();
  const counts = [u64(tensors.length), u64(entries.length)];
  const header = Buffer.concat([Buffer.from('GGUF'), u32(3), ...counts, ...entries, ...descriptions]);
  return Buffer.concat([header, Buffer.alloc(-header.length & (ALIGNMENT - 1)), ...tensors]);
}
