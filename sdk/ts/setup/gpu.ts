// Looks for a physical AMD GPU in the kernel driver's topology, without opening the device.
import { constants, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { HipxError } from '../base/error.js';
import { canAccess, textIfReadable } from '../base/files.js';

export interface PhysicalGpu {
  /** As `--offload-arch` takes it, such as gfx90a. */
  gfx: string;
  /** False when this user may not open the driver: not in the group render, or a container without it. */
  accessible: boolean;
}

export interface DriverPaths {
  device: string;
  nodes: string;
}

/** Those of vgpu/targets/. The first is the default. */
export const VIRTUAL_TARGETS = ['gfx90a', 'gfx942', 'gfx1100'] as const;
export const MAX_VIRTUAL_GPUS = 8;

const KFD: DriverPaths = { device: '/dev/kfd', nodes: '/sys/devices/virtual/kfd/kfd/topology/nodes' };

/** `setting` is the flag or variable that gave the name. */
export function checkTargetName(name: string, setting: string): string {
  if (VIRTUAL_TARGETS.some((known) => known === name)) return name;
  throw new HipxError(`${setting} must be one of ${VIRTUAL_TARGETS.join(', ')}, not '${name}'`);
}

/** What the virtual GPU will be in a program that inherits this process's environment. */
export function virtualGfx(): string {
  return checkTargetName(process.env.HIPX_VGPU_GFX || VIRTUAL_TARGETS[0], 'HIPX_VGPU_GFX');
}

/** The driver gives major * 10000 + minor * 100 + stepping; the name has the last two in hexadecimal. */
export function gfxName(targetVersion: number): string {
  const major = Math.floor(targetVersion / 10_000);
  const minor = Math.floor(targetVersion / 100) % 100;
  const stepping = targetVersion % 100;
  return `gfx${major}${minor.toString(16)}${stepping.toString(16)}`;
}

/** 0 for a CPU, and for a GPU that this process's cgroup hides. */
function targetVersion(node: string): number {
  return Number(/^gfx_target_version (\d+)$/m.exec(textIfReadable(join(node, 'properties')))?.[1] ?? 0);
}

/** The first AMD GPU of this machine, if it has one. */
export function findPhysicalGpu(driver: DriverPaths = KFD): PhysicalGpu | undefined {
  if (!existsSync(driver.nodes)) return undefined;
  const version = readdirSync(driver.nodes)
    .sort((a, b) => Number(a) - Number(b))
    .map((node) => targetVersion(join(driver.nodes, node)))
    .find((found) => found !== 0);
  if (version === undefined) return undefined;
  return { gfx: gfxName(version), accessible: canAccess(driver.device, constants.R_OK | constants.W_OK) };
}
