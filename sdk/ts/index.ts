export * from './core.js';
export * from '#generated/api';
