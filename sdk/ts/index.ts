export * from '#generated';
export * from './core.js';
