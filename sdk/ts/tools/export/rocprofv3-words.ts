// What rocprofv3 calls things, in both its CSV files and its database.
import type { TraceActivity, TraceCall } from '../../core.js';

const CATEGORIES = [
  ['__hip', 'HIP_COMPILER_API_EXT'],
  ['hip', 'HIP_RUNTIME_API_EXT'],
  ['hsa_amd_', 'HSA_AMD_EXT_API'],
  ['hsa_ext_program_', 'HSA_FINALIZE_EXT_API'],
  ['hsa_ext_', 'HSA_IMAGE_EXT_API'],
  ['hsa_', 'HSA_CORE_API'],
] as const;

export function categoryOf({ name, domain }: TraceCall): string {
  const isRuntime = domain === 'hip' || domain === 'hsa';
  return (
    CATEGORIES.find(([prefix]) => isRuntime && name.startsWith(prefix))?.[1] ?? `${domain.toUpperCase()}_API`
  );
}

export function copyNameOf({ direction }: TraceActivity): string {
  return `MEMORY_COPY_${(direction ?? 'none').replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}
