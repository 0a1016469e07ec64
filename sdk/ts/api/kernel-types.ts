// What both a running program's hooks and the stored files say of a kernel.

export interface Dimensions {
  x: number;
  y: number;
  z: number;
}

export type ElementType =
  'bool' | `${'int' | 'uint'}${8 | 16 | 32 | 64}` | 'float16' | 'bfloat16' | 'float32' | 'float64';
