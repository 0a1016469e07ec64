// The copy's first instructions. It may ask the GPU for more initial registers than the original does, so this keeps
// what probes need, and then puts everything where the original's code expects it.
import type { Assembler } from '../isa/assembler.js';
import { EXEC, MINUS_ONE, Refusal, VGPR } from '../isa/targets.js';
import type { Descriptor, Field } from '../kernel/descriptor.js';
import { STATE, VECTOR } from './plan.js';
import type { Room } from './room.js';
import type { Workspace } from './workspace.js';

const FLAT_SCRATCH = 102;
const BLOCK_AXES = ['blockX', 'blockY', 'blockZ'] as const;
const THREAD_AXIS_BITS = 10;
/** No wave starts with a value in these. */
const [SPARE_PAIR, SPARE_SCALAR, SPARE_VECTOR] = [24, 26, 1];

function askForRegisters(copy: Descriptor, keepsState: boolean): void {
  // Preloaded arguments may fill all the user registers. Without them there is room, and only one entry.
  copy.set('preloadedWords', 0);
  copy.set('firstPreloadedWord', 0);
  if (copy.isa.isRdna) copy.set('prefetchSize', 0);
  if (keepsState) {
    for (const field of ['packet', ...BLOCK_AXES] as const) copy.set(field, 1);
    copy.set('threadAxes', 2);
  }
  copy.set('userSgprs', Math.max(copy.get('userSgprs'), copy.initialSgprs().userEnd));
}

export function writePrologue(
  out: Assembler,
  original: Descriptor,
  room: Room,
  workspace: Workspace,
  keepsState: boolean,
): void {
  const copy = room.descriptor;
  askForRegisters(copy, keepsState);
  const [had, has] = [original.initialSgprs(), copy.initialSgprs()];
  if (has.end > SPARE_PAIR)
    throw new Refusal('its descriptor asks for more initial registers than a GPU gives');
  const at = (field: Field): number => has.places.get(field)?.first ?? 0;
  copy.requireSgprs(keepsState ? SPARE_SCALAR + 1 : has.end);
  if (room.home === 'scratch' && !out.isa.hasArchitectedScratch)
    out.addToPair(FLAT_SCRATCH, at('flatScratch'), at('hasScratch'));

  if (keepsState) {
    const state = room.home === 'added' ? room.first + VECTOR.STATE : SPARE_VECTOR;
    BLOCK_AXES.forEach((axis, index) => out.writeLane(state, STATE.BLOCK + index, at(axis)));
    for (const half of [0, 1]) {
      out.writeLane(state, STATE.PACKET + half, at('packet') + half);
      out.writeLane(state, STATE.FIRST_EXEC + half, EXEC + half);
    }
    if (room.home === 'added') {
      out.move(room.first + VECTOR.THREAD, VGPR);
    } else {
      out.moveMask(SPARE_PAIR, EXEC);
      out.moveMask(EXEC, MINUS_ONE);
      workspace.setBase(SPARE_SCALAR);
      [state, 0].forEach((register, slot) => workspace.saveInSlot(slot, register, SPARE_SCALAR));
      out.moveMask(EXEC, SPARE_PAIR);
    }
    const axes = original.get('threadAxes') + 1;
    if (axes < 3) out.keepBits(0, 2 ** (THREAD_AXIS_BITS * axes) - 1);
    out.settle();
  }

  // Nothing has moved down, so going upwards overwrites nothing that is still needed.
  for (const [field, { first, count }] of had.places) {
    for (let index = 0; index < count && at(field) !== first; index++)
      out.moveScalar(first + index, at(field) + index);
  }
  const preloaded = original.get('preloadedWords');
  if (preloaded === 0) return;
  const base = had.places.get('arguments')?.first;
  if (base === undefined) throw new Refusal('it preloads arguments, but does not ask for their address');
  for (let word = 0; word < preloaded; word++)
    out.loadScalar(had.userEnd + word, base, 4 * (original.get('firstPreloadedWord') + word));
  out.waitForScalarLoads();
}
