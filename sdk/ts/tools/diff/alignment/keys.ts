// What makes two operations look alike, as small integers. No key depends on an address.
import { entryOf } from '../../../base/group.js';
import {
  allocationOf,
  type Argument,
  type Captured,
  isLeftOut,
  type Place,
  type Recording,
  type Work,
} from '../../../formats/recording/model.js';

/** From the finest key to the coarsest. Operations that agree in one agree in all after it. */
export const Likeness = { Contents: 0, Parameters: 1, Name: 2 } as const;

export interface Keyed {
  readonly work: Work;
  readonly keys: readonly [contents: number, parameters: number, name: number];
}

function hashText(captured: Captured): string {
  return isLeftOut(captured) ? '' : captured.hash;
}

export class KeyMaker {
  private readonly numbers = new Map<string, number>();

  keyed(work: Work, recording: Recording): Keyed {
    const place = (at: Place | undefined): string =>
      at ? `${at.offset}/${allocationOf(recording, at.allocation).size}` : '';
    const argument = ({ isPointer, bytes, pointees }: Argument): string =>
      isPointer || pointees.length > 0 ? pointees.map(place).join() : bytes;

    let [name, parameters, contents] = ['', '', ''];
    if (work.kind === 'launch') {
      name = work.name;
      parameters = `${work.grid.join()} ${work.block.join()} ${work.sharedBytes} ${work.args.map(argument).join()}`;
      contents = work.effects.map(({ before }) => hashText(before)).join();
    } else if (work.kind === 'copy') {
      name = work.direction;
      parameters = `${work.extent.join()} ${place(work.source)} ${place(work.destination)}`;
      contents = hashText(work.data);
    } else {
      parameters = `${work.extent.join()} ${place(work.destination)} ${work.pattern}`;
    }
    const byName = this.numberOf(`${work.kind} ${name}`);
    const byParameters = this.numberOf(`${byName} ${parameters}`);
    return { work, keys: [this.numberOf(`${byParameters} ${contents}`), byParameters, byName] };
  }

  private numberOf(text: string): number {
    return entryOf(this.numbers, text, () => this.numbers.size);
  }
}
