export * from '#generated/api';
export * from './core.js';
