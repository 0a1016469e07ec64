// Parsers for the options of record and diff.
import { InvalidArgumentError } from 'commander';

export function parseAmount(text: string): number {
  if (text.trim() !== '' && Number(text) >= 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('It must be a number, 0 or more.');
}

export function parseBytes(text: string): number {
  const [, digits, unit = ''] = /^(\d+(?:\.\d+)?)(?:([KMGT])(?:i?B)?)?$/i.exec(text) ?? [];
  if (!digits) throw new InvalidArgumentError('It must be a number of bytes, such as 4096, 64M or 2G.');
  return Math.floor(Number(digits) * 1024 ** (unit ? 'KMGT'.indexOf(unit.toUpperCase()) + 1 : 0));
}

export function parseExpression(text: string): RegExp {
  try {
    return new RegExp(text);
  } catch (error) {
    throw new InvalidArgumentError(`${(error as Error).message}.`);
  }
}
