// Works out the addresses that code makes from its own position: s_getpc_b64, and then a little scalar arithmetic.
import { type Code, Decoded } from '../isa/decode.js';
import { LITERAL, MINUS_ONE, ZERO } from '../isa/targets.js';

const MAX_STEPS = 16;
const [ADD, SUBTRACT, ADD_SIGNED, SUBTRACT_SIGNED, ADD_CARRY, SUBTRACT_BORROW] = [0, 1, 2, 3, 4, 5];
const AT_LEAST_SIGNED = 0xbf03;
const WORD = 2 ** 32;

export interface AddressSum {
  readonly value: number;
  /** The first of the pair of registers that holds it. */
  readonly register: number;
  /** Of the s_getpc_b64, and of the instruction after the sum. */
  readonly from: number;
  readonly end: number;
}

/**
 * Compilers add a constant in two halves. rocBLAS's assembly first works the distance out in a third register, and may
 * branch on its sign. Undefined for anything else.
 */
export function addressSumAt(code: Code, getpc: Decoded): AddressSum | undefined {
  const { isa } = code;
  const register = getpc.destination;
  const known = new Map([
    [register, getpc.end % WORD],
    [register + 1, Math.floor(getpc.end / WORD)],
  ]);
  let scc: number | undefined;
  for (let step = 0, address = getpc.end; step < MAX_STEPS; step++) {
    const instruction = new Decoded(code, address);
    const { first: word, destination, flow, unit } = instruction;
    const valueOf = (operand: number): number | undefined => {
      if (operand === LITERAL) return instruction.second;
      if (operand < ZERO || operand > MINUS_ONE + 15) return known.get(operand);
      return (operand < MINUS_ONE ? operand - ZERO : MINUS_ONE - 1 - operand) >>> 0;
    };
    const [a, b] = [valueOf(word & 255), valueOf((word >>> 8) & 255)];
    const opcode = (word >>> 23) - 0x100;
    address = instruction.end;
    if (flow === 'conditional' && scc !== undefined && [isa.op.scc0, isa.op.scc1].includes(destination)) {
      if ((destination === isa.op.scc1) === (scc === 1)) address = instruction.target;
    } else if (unit === 'control' && !flow) {
      continue; // a wait or a hint
    } else if (a === undefined || unit !== 'salu' || flow) {
      return undefined;
    } else if (word >>> 23 === 0x17d && ((word >>> 8) & 255) === isa.op.abs) {
      known.set(destination, Math.abs(a | 0));
      scc = undefined;
    } else if (b !== undefined && word >>> 16 === AT_LEAST_SIGNED) {
      scc = (a | 0) >= (b | 0) ? 1 : 0;
    } else if (b !== undefined && opcode >= ADD && opcode <= SUBTRACT_BORROW) {
      const carry = opcode >= ADD_CARRY ? scc : 0;
      if (carry === undefined) return undefined;
      const result = [SUBTRACT, SUBTRACT_SIGNED, SUBTRACT_BORROW].includes(opcode)
        ? a - b - carry
        : a + b + carry;
      known.set(destination, result >>> 0);
      scc = opcode === ADD_SIGNED || opcode === SUBTRACT_SIGNED ? undefined : Number(result !== result >>> 0);
      if (opcode < ADD_CARRY || destination !== register + 1) continue;
      return {
        value: (known.get(register) ?? 0) + (result | 0) * WORD,
        register,
        from: getpc.address,
        end: address,
      };
    } else {
      return undefined;
    }
  }
  return undefined;
}
