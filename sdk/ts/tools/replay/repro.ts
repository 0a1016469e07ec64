// `hipx repro`: one launch as a folder that needs nothing but HIP.
import { existsSync, readdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { HipxError } from '../../base/error.js';
import { Drafts, makePrivateFolder, withFile } from '../../base/files.js';
import { reportProgress } from '../../base/progress.js';
import type { Launch, Recording } from '../../formats/recording/model.js';
import { eachRun } from '../../formats/recording/runs.js';
import { launchesOf, titleOf } from './choose.js';
import { findPointers, needsCodeAddress, type Pointer, type Pointers, pointersIn } from './pointers.js';
import { CODE_FILE, dataFileOf, MAKEFILE, placeOf, programOf } from './repro-program.js';
import { type Block, CodeObjects, type Moment, piecesOf, Scene } from './scene.js';

/** Runs that lie closer than twice this are one stretch, since each stretch costs the program a copy. */
const MARGIN_BYTES = 256;

function words(...values: number[]): Uint8Array {
  return new Uint8Array(BigInt64Array.from(values, BigInt).buffer);
}

/** In the layout that `readStretches` in the program describes. */
function writeData(
  path: string,
  scene: Scene,
  block: Block,
  moment: Moment,
  pointers: readonly Pointer[],
): void {
  withFile(path, 'wx', (file) => {
    // The other bytes of a variable keep their values.
    for (const [start, end] of eachRun(
      scene.windowsOf(block, block.symbol === undefined ? MARGIN_BYTES : 0),
    )) {
      const own = pointersIn(pointers, start, end);
      writeFileSync(file, words(start - block.start, end - start, own.length));
      for (const piece of piecesOf([start, end])) writeFileSync(file, scene.contents(moment, ...piece));
      writeFileSync(file, Buffer.concat(own.map((each) => words(each.at - start, ...placeOf(scene, each)))));
    }
  });
}

function writeFiles(folder: string, drafts: Drafts, scene: Scene, pointers: Pointers): void {
  const needsCode = needsCodeAddress(scene, pointers);
  const pathOf = (name: string): string => drafts.pathFor(join(folder, name));
  const write = (name: string, content: string | Buffer): void =>
    withFile(pathOf(name), 'wx', (file) => writeFileSync(file, content));
  write('Makefile', MAKEFILE);
  write('repro.cpp', programOf(scene, pointers, needsCode));
  write(CODE_FILE, needsCode ? scene.code.toLoad() : scene.code.bytes);
  for (const [index, block] of scene.blocks.entries()) {
    reportProgress(index, scene.blocks.length);
    for (const moment of ['before', 'after'] as const)
      writeData(pathOf(dataFileOf(index, moment)), scene, block, moment, pointers[moment]);
  }
}

/** Leaves nothing behind if it fails. Gives the launch. */
export function writeRepro(recording: Recording, number: number, folder: string, force: boolean): Launch {
  const [launch] = launchesOf(recording, number);
  const drafts = new Drafts();
  const isNew = !existsSync(folder);
  try {
    if (!isNew && readdirSync(folder).length > 0 && !force)
      throw new HipxError(`${folder} is not empty; --force writes into it all the same`);
    const scene = new Scene(recording, launch, new CodeObjects(recording));
    const pointers = findPointers(scene);
    makePrivateFolder(folder);
    writeFiles(folder, drafts, scene, pointers);
    drafts.publish();
    return launch;
  } catch (error) {
    drafts.discard();
    if (isNew && existsSync(folder)) rmdirSync(folder);
    if (!(error instanceof HipxError) && !(error as NodeJS.ErrnoException).syscall) throw error;
    throw new HipxError(`cannot write a program for ${titleOf(launch)}: ${(error as Error).message}`);
  } finally {
    recording.contents.close();
  }
}
