// Names the first kernel that turns a number into a NaN, in graphs too.
import { onLaunch } from 'hipx';

const hook = onLaunch((launch) => {
  if (launch.captured) return;
  const outputs = launch.pointers.filter(
    ({ allocation, isConst, element }) =>
      allocation && !isConst && (element === 'float32' || element === 'float64'),
  );
  launch.snapshot(outputs, ({ buffers }) => {
    for (const { range, before, after } of buffers) {
      const old = before.read();
      const at = after.read().findIndex((value, index) => Number.isNaN(value) && !Number.isNaN(old[index]));
      if (at < 0) continue;
      console.error(
        `first NaN: launch ${launch.index} of ${launch.kernel.name}, args[${range.argument}][${at}]`,
      );
      return hook.remove();
    }
  });
});
