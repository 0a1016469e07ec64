// Any word of a struct that leads into an allocation is recorded as a pointer. But padding holds whatever was on
// the host's stack, so now and then it looks like one too.
import type { Launch, Recording } from '../../formats/recording/model.js';
import { effectOf, mayRead, mayWrite, type Region, regionsOf } from '../../formats/recording/regions.js';

function isUsed(launch: Launch, region: Region): boolean {
  const [effect, end] = [effectOf({ launch, region }), region.offset + region.length];
  return mayRead(effect, region.offset, end) || mayWrite(effect, region.offset, end);
}

/**
 * The regions of two launches that correspond. A word of a struct has none if only one run takes it for a pointer, or
 * if it leads to different offsets at which neither kernel touches anything.
 */
export function regionsOfBoth(
  [a, b]: readonly [Launch, Launch],
  recordings: readonly [Recording, Recording],
): [Region[], Region[]] {
  const [inA, inB] = [regionsOf(a, recordings[0]), regionsOf(b, recordings[1])];
  const isPointer = (argument: number, field: number): boolean => {
    const [x, y] = [inA, inB].map((all) =>
      all.find((each) => each.argument === argument && each.field === field),
    );
    return !!x && !!y && (x.offset === y.offset || isUsed(a, x) || isUsed(b, y));
  };
  const believed = (launch: Launch, regions: Region[], recording: Recording): Region[] => {
    const args = launch.args.map((each, argument) => {
      const pointees = each.pointees.filter(({ field }) => each.isPointer || isPointer(argument, field));
      return pointees.length < each.pointees.length ? { ...each, pointees } : each;
    });
    return args.every((each, index) => each === launch.args[index])
      ? regions
      : regionsOf({ ...launch, args }, recording);
  };
  return [believed(a, inA, recordings[0]), believed(b, inB, recordings[1])];
}
