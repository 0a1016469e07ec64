// Names the first kernel that turns a number into a NaN, in graphs too, and says what it could not look at.
// Where a kernel does not state its types, call declareKernel or declareBuffer first.
import { type ArgumentPointer, onFinish, onLaunch } from 'hipx';

const PIECE = 2 ** 20;
const BYTES: Partial<Record<string, number>> = { float16: 2, bfloat16: 2, float32: 4, float64: 8 };
const unseen = new Set<string>();

const hook = onLaunch((launch) => {
  if (launch.captured) return;
  const { kernel } = launch;
  const label = ({ argument }: ArgumentPointer): string => `args[${argument}]`;
  const outputs = launch.pointers.filter(({ address, isConst }) => address && !isConst);
  const untyped = outputs.filter(({ allocation, element }) => !allocation || !element);
  if (untyped.length > 0)
    unseen.add(
      `${[...new Set(untyped.map(label))].join(', ')} of ${kernel.name}: the type or size is not known`,
    );

  const floats = outputs.filter(({ allocation, element }) => allocation && BYTES[element ?? '']);
  launch.snapshot(floats, ({ buffers, error }) => {
    if (error) return void unseen.add(`${kernel.name}: ${error}`);
    for (const { range, before, after } of buffers) {
      const length = Math.floor(Number(range.size) / (BYTES[range.element ?? ''] ?? 1));
      for (let start = 0; start < length; start += PIECE) {
        const count = Math.min(PIECE, length - start);
        const [old, now] = [before.numbers(count, start), after.numbers(count, start)];
        const at = now.findIndex((value, index) => Number.isNaN(value) && !Number.isNaN(old[index]));
        if (at < 0) continue;
        console.error(`first NaN: launch ${launch.index} of ${kernel.name}, ${label(range)}[${start + at}]`);
        verdict.remove();
        return hook.remove();
      }
    }
  });
});

const verdict = onFinish(() => console.error('no NaN was made in the memory that was looked at'));
onFinish(() => {
  for (const what of unseen) console.error(`not looked at: ${what}`);
});
