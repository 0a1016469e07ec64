// Loads the TypeScript and JavaScript tools, and checks the compiled ones, before the program starts.
import { resolve } from 'node:path';

import { adviceOn } from '../api/libraries.js';
import { cannotRead, HipxError } from '../base/error.js';
import { readAtMost } from '../base/files.js';
import { currentBuild } from '../base/installation.js';
import { asTool } from '../bridge/subscription.js';
import { ELF_MAGIC } from '../formats/code/elf.js';
import { describeFailure } from '../base/messages.js';
import { addedApis } from '../setup/added-apis.js';
import { importModule } from './import-module.js';
import { whileToolsLoad } from './serving.js';
import { bundleTool } from './tool-bundle.js';

export const SCRIPT = /\.[cm]?[jt]s$/;

function firstBytes(tool: string): string {
  try {
    return readAtMost(tool, ELF_MAGIC.length).toString('latin1');
  } catch (error) {
    throw cannotRead(`the tool ${tool}`, error);
  }
}

/** Absolute, since the program may change its folder. */
function checkedPath(tool: string): string {
  if (firstBytes(tool) !== ELF_MAGIC && !SCRIPT.test(tool)) {
    throw new HipxError(`${tool} is no tool: that is a .ts or .js file, or a shared library`);
  }
  if (resolve(tool).includes(':')) throw new HipxError(`a tool's path cannot hold a colon: ${resolve(tool)}`);
  return resolve(tool);
}

const loaded = new Set<string>();

/** Loads those of the tools that are scripts. */
export async function loadScripts(paths: readonly string[]): Promise<void> {
  process.setSourceMapsEnabled(true);
  for (const [position, path] of paths.entries()) {
    if (!SCRIPT.test(path) || loaded.has(path)) continue;
    loaded.add(path);
    const bundle = await bundleTool(checkedPath(path));
    await asTool(position, () => importModule(bundle)).catch((error: unknown) => {
      const message = describeFailure('', error, path).replace(/The requested module 'data:.*?'/, "'hipx'");
      const missing = /does not provide an export named '(\w+)'/.exec(message)?.[1] ?? '';
      const isAdded = (library: string): boolean =>
        addedApis(currentBuild()).some(({ name }) => name === library);
      throw new HipxError(message + (adviceOn(missing, isAdded) || adviceOn(`@${missing}`, isAdded)));
    });
  }
}

/** Loads these and then those of HIPX_TOOLS, each only once. Gives the value of HIPX_TOOLS for the program. */
export async function loadTools(tools: readonly string[] = []): Promise<string> {
  const inherited = process.env.HIPX_TOOLS?.split(':').filter(Boolean) ?? [];
  const paths = [...new Set([...tools, ...inherited])].map(checkedPath);
  if (paths.length > 0) await whileToolsLoad(() => loadScripts(paths));
  return paths.join(':');
}
