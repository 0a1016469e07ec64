// One process's file. Nothing that goes wrong with it reaches the program.
#pragma once

#include <sys/types.h>

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "bridge/protocol.h"
#include "trace/format.h"

namespace hipx::trace {

class TraceFile {
 public:
  // Never takes the place of another file. `follower` is a process that reads the file as it grows, or 0.
  // The file gives back the space of what that has read, and waits for it if it is this process's host.
  TraceFile(const std::string& directory, pid_t follower);
  ~TraceFile();
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  // Appends a sealed chunk, wholly or not at all.
  bool append(uint32_t log, uint32_t sequence, Contents contents, const char* records);

  // Appends one record to the log that readers read first.
  bool define(RecordKind kind, std::string_view payload);

  // Appends these bytes and maps them, or gives null. As they have their space on the disk already, a full
  // disk cannot fault a store to them.
  char* appendMapped(const std::string& bytes);

  void countDropped() { __atomic_add_fetch(&header_->dropped, 1, __ATOMIC_RELAXED); }
  uint64_t dropped() const { return __atomic_load_n(&header_->dropped, __ATOMIC_RELAXED); }

  // False if not even the header could be written.
  bool exists() const { return header_ != &unmappedHeader_; }

  // For gaps that cannot be described in the file. The child of a fork can do this to its parent's file.
  void markUnnamedGaps() { __atomic_store_n(&header_->hasUnnamedGaps, 1, __ATOMIC_RELAXED); }

  void markFinished(uint64_t missing);
  void markRunning() { __atomic_store_n(&header_->finished, 0, __ATOMIC_RELEASE); }
  bool isFinished() const { return __atomic_load_n(&header_->finished, __ATOMIC_RELAXED) != 0; }

  const std::string& path() const { return path_; }

  // Why the last write that failed did so, as an errno. 0 if none has.
  int failure() const { return __atomic_load_n(&failure_, __ATOMIC_RELAXED); }

 private:
  struct Extent {
    uint64_t start;
    uint64_t size;
  };

  bool create(const std::string& directory);
  bool ensureOpen();
  bool write(std::string_view first, std::string_view second);
  char* map(uint64_t position, size_t size);
  bool writeWhenThereIsRoom(std::string_view first, std::string_view second);
  void keepPaceWithFollower(uint64_t mostUnread);
  bool failWith(int error);

  std::string path_;
  pid_t follower_;
  std::mutex mutex_;
  int descriptor_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  int failure_ = 0;
  uint64_t length_ = 0;
  FileHeader unmappedHeader_;  // counts what is dropped if there is no file
  FileHeader* header_ = &unmappedHeader_;
  std::vector<std::pair<void*, size_t>> mappings_;
  bridge::Lifeline* followingHost_ = nullptr;
  std::deque<Extent> unreleased_;
  Extent released_{};  // the last run of chunks whose space was given back
};

}  // namespace hipx::trace
