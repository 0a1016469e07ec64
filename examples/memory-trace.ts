// Prints every thread's every access to global memory. KERNEL is a regular expression that chooses the kernels.
import { channel, compileProbe, onInstrument } from 'hipx';

const report = compileProbe(`
  HIPX_PROBE void report(hipx::Access access, hipx::Channel out) {
    if (access.space == hipx::Space::Global) out.send(access.address, access.bytes);
  }`);

const accesses = channel(['u64', 'u32'], ([address, bytes], { site, block, thread }) => {
  const { kernel, instruction } = site;
  const where = instruction?.file ? `${instruction.file}:${instruction.line}` : `+${site.offset}`;
  const who = `block ${block.x},${block.y},${block.z} thread ${thread.x},${thread.y},${thread.z}`;
  console.error(
    `${kernel.plainName} ${where} ${who} ${instruction?.access?.kind} ${bytes} at 0x${address.toString(16)}`,
  );
});

onInstrument(new RegExp(process.env.KERNEL ?? ''), (kernel) => {
  for (const instruction of kernel.instructions) {
    const space = instruction.access?.space;
    if (space === 'global' || space === 'flat' || space === 'buffer') instruction.before(report, accesses);
  }
});
