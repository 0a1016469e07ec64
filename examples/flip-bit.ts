// Injects one fault into each chosen kernel: it flips bit BIT in result number NTH of its single-precision arithmetic.
// KERNEL is a regular expression that chooses the kernels.
import { channel, compileProbe, onInstrument } from 'hipx';

const { KERNEL = '', NTH = '0', BIT = '31' } = process.env;

const flip = compileProbe(`
  HIPX_PROBE void flip(float& result, uint64_t* seen, uint64_t nth, uint32_t bit, hipx::Channel out) {
    if (atomicAdd(seen, 1) != nth) return;
    const float wrong = __uint_as_float(__float_as_uint(result) ^ 1u << bit);
    out.send(result, wrong);
    result = wrong;
  }`);

const faults = channel(['f32', 'f32'], ([right, wrong], { site, block, thread }) => {
  const where = `\`${site.instruction?.text}\` in ${site.kernel.plainName}`;
  console.error(`${right} became ${wrong} in thread ${thread.x} of block ${block.x}, after ${where}`);
});

onInstrument(new RegExp(KERNEL), (kernel) => {
  const seen = kernel.counters(1);
  for (const instruction of kernel.instructions) {
    const [, result] = /^v_(?:add|sub|mul|fma|fmac)_f32\w* (v\d+),/.exec(instruction.text) ?? [];
    if (result) instruction.after(flip, result, seen, BigInt(NTH), Number(BIT), faults);
  }
});
