// Stops a launch that is given freed memory, or too few arguments, and says which argument it is.
import { type Allocation, type CallStack, hipError_t, onFree, onLaunch } from 'hipx';

const freed: (Allocation & { pid: number; stack: CallStack })[] = [];

onFree(
  ({ allocation, captured, pid, stack }) =>
    allocation && !captured && freed.push({ ...allocation, pid, stack }),
);

onLaunch((launch) => {
  const refuse = (argument: number, problem: string): void => {
    console.error(`argument ${argument} of ${launch.kernel.name} ${problem}`);
    if (!launch.inGraph) launch.skip(hipError_t.hipErrorInvalidValue);
  };
  if (launch.args.includes(undefined)) refuse(launch.args.indexOf(undefined), 'was not passed');
  for (const { address, argument } of launch.pointers.filter(({ allocation }) => !allocation)) {
    const was = freed.findLast(
      (each) => each.pid === launch.pid && each.address <= address && address < each.address + each.size,
    );
    if (was)
      refuse(
        argument,
        `points ${address - was.address} bytes into memory that was freed\n${was.stack.toString()}`,
      );
  }
});
