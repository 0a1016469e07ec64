// A process's place in an MPI or Slurm job, and how the names of its files show that.
import { FILE_EXTENSION } from './layout.js';

/** Open MPI's, MPICH's, PMIx's and Slurm's. runtime/trace/description.cpp has the same. */
const RANK_VARIABLES = [
  ['OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'],
  ['PMI_RANK', 'PMI_SIZE'],
  ['PMIX_RANK', 'SLURM_STEP_NUM_TASKS'],
  ['SLURM_PROCID', 'SLURM_STEP_NUM_TASKS'],
] as const;

export interface JobPlace {
  readonly rank: number;
  readonly size?: number;
}

function countIn(text: string | undefined): number | undefined {
  return /^\d{1,9}$/.test(text ?? '') ? Number(text) : undefined;
}

export function jobPlace(env: NodeJS.ProcessEnv = process.env): JobPlace | undefined {
  for (const [rankName, sizeName] of RANK_VARIABLES) {
    const rank = countIn(env[rankName]);
    if (rank !== undefined) return { rank, size: countIn(env[sizeName]) };
  }
  return undefined;
}

export function rankPrefix(place: JobPlace | undefined): string {
  return place ? `rank${place.rank}${place.size === undefined ? '' : `of${place.size}`}-` : '';
}

export function fileNameFor(place: JobPlace | undefined, host: string, pid: number): string {
  return `${rankPrefix(place)}${host.replace(/[^\w.-]/g, '_')}-${pid}${FILE_EXTENSION}`;
}

/** What `fileNameFor` put into the name. */
export function placeIn(name: string): JobPlace | undefined {
  const [, rank, size] = /^rank(\d+)(?:of(\d+))?-/.exec(name) ?? [];
  return rank === undefined ? undefined : { rank: Number(rank), size: countIn(size) };
}

/** Ranks start at different times, so each leaves alone what another rank of the same job may have written. */
export function mayBeSiblings(name: string, place: JobPlace | undefined): boolean {
  const other = placeIn(name);
  return !!place && !!other && other.rank !== place.rank && other.size === place.size;
}
