// Reads what `hipx export` writes, with other people's parsers.
import { readFileSync } from 'node:fs';

import { DuckDBInstance } from '@duckdb/node-api';
import protobuf from 'protobufjs';

import { runProcess, succeeded } from './process.js';

export async function query(sql: string): Promise<Record<string, unknown>[]> {
  const database = await DuckDBInstance.create(':memory:', {
    threads: '1',
    autoinstall_known_extensions: 'false',
  });
  try {
    return (await (await database.connect()).runAndReadAll(sql)).getRowObjectsJS();
  } finally {
    database.closeSync();
  }
}

const SQLITE_QUERY = `
import json, sqlite3, sys
database = sqlite3.connect(f'file:{sys.argv[1]}?mode=ro', uri=True)
database.row_factory = sqlite3.Row
print(json.dumps([dict(row) for row in database.execute(sys.argv[2])]))`;

/** By Python's SQLite, which AMD's own tools use. */
export async function querySqlite(path: string, sql: string): Promise<Record<string, unknown>[]> {
  const { stdout } = succeeded(await runProcess('/usr/bin/python3', ['-c', SQLITE_QUERY, path, sql]));
  return JSON.parse(stdout) as Record<string, unknown>[];
}

export interface ChromeEvent {
  ph: string;
  name: string;
  cat?: string;
  pid: number;
  tid: number;
  ts: number;
  dur?: number;
  id?: number;
  args?: Record<string, unknown>;
}

export function readChrome(path: string): ChromeEvent[] {
  const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  return (JSON.parse(text) as { traceEvents: ChromeEvent[] }).traceEvents;
}

const PERFETTO = protobuf
  .parse(
    `
  syntax = "proto2";
  message Trace { repeated Packet packet = 1; }
  message Packet { optional uint64 time = 8; optional uint32 sequence = 10; optional Event event = 11; optional Track track = 60; }
  message Track {
    optional uint64 uuid = 1; optional string name = 2; optional Process process = 3; optional Thread thread = 4;
    optional uint64 parent = 5;
  }
  message Process { optional int32 pid = 1; optional string name = 6; }
  message Thread { optional int32 pid = 1; optional int32 tid = 2; }
  message Event {
    repeated Note notes = 4; optional int32 type = 9; optional uint64 track = 11; repeated string categories = 22;
    optional string name = 23; optional int64 count = 30; repeated fixed64 flows = 47;
  }
  message Note { optional int64 int = 4; optional double double = 5; optional string text = 6; optional string name = 10; }
`,
  )
  .root.lookupType('Trace');

export interface PerfettoPacket {
  time?: string;
  track?: {
    uuid: string;
    name?: string;
    parent?: string;
    process?: { name: string };
    thread?: { tid: number };
  };
  event?: {
    type: number;
    track: string;
    name?: string;
    categories: string[];
    flows: string[];
    notes: Record<string, unknown>[];
  };
}

export function readPerfetto(path: string): PerfettoPacket[] {
  const trace = PERFETTO.toObject(PERFETTO.decode(readFileSync(path)), { longs: String, arrays: true });
  return (trace as { packet: PerfettoPacket[] }).packet;
}
