#include "trace/trace_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "bridge/connection.h"
#include "bridge/host_wait.h"
#include "common/page.h"
#include "trace/description.h"

namespace hipx::trace {
namespace {

constexpr int kLowestDescriptor = 512;  // programs count on getting the low ones
constexpr uint64_t kMostUnreadBytes = 4 << 20;
constexpr int kLockSpins = 2000;

std::string_view bytesOf(const void* start, size_t size) { return {static_cast<const char*>(start), size}; }

int openWithHighNumber(const std::string& path, int flags) {
  const int low = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
  const int high = low < 0 ? -1 : fcntl(low, F_DUPFD_CLOEXEC, kLowestDescriptor);
  if (high < 0) return low;
  close(low);
  return high;
}

void makeDirectories(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
}

// Btrfs would need new space for each change to a mapped page, and raise SIGBUS if it had none.
void overwriteInPlace(int descriptor) {
  int flags = 0;
  if (ioctl(descriptor, FS_IOC_GETFLAGS, &flags) != 0) return;
  flags |= FS_NOCOW_FL;
  ioctl(descriptor, FS_IOC_SETFLAGS, &flags);
}

// A write past it would raise SIGXFSZ.
bool isWithinSizeLimit(uint64_t length) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || length <= limit.rlim_cur;
}

// The holder's write usually ends sooner than this thread could go to sleep and wake up.
std::unique_lock<std::mutex> spinThenLock(std::mutex& mutex) {
  for (int spin = 0; spin < kLockSpins; spin++) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
    __builtin_ia32_pause();
  }
  return std::unique_lock(mutex);
}

}  // namespace

TraceFile::TraceFile(const std::string& directory, pid_t follower) : follower_(follower) {
  bridge::Lifeline* host = follower != 0 ? bridge::lifeline() : nullptr;
  if (host != nullptr && host->hostPid == follower) followingHost_ = host;
  if (!create(directory)) return;
  char* header = appendMapped(std::string(bytesOf(&unmappedHeader_, sizeof unmappedHeader_)));
  if (header != nullptr) {
    header_ = reinterpret_cast<FileHeader*>(header);
  } else {
    unlink(path_.c_str());
    close(std::exchange(descriptor_, -1));
  }
}

TraceFile::~TraceFile() {
  for (const auto& [start, size] : mappings_) munmap(start, size);
  if (ensureOpen()) close(descriptor_);
}

bool TraceFile::create(const std::string& directory) {
  if (follower_ == 0) makeDirectories(directory);  // nobody would remove a follower's folder again
  const std::string stem = directory + '/' + fileStem();
  // One process has several files after an exec, or if it starts tracing again.
  for (int count = 1; descriptor_ < 0; count++) {
    path_ = stem + (count == 1 ? "" : '.' + std::to_string(count)) + ".hipx";
    descriptor_ = openWithHighNumber(path_, O_CREAT | O_EXCL);
    if (descriptor_ < 0 && errno != EEXIST) return failWith(errno);
  }
  flock(descriptor_, LOCK_SH | LOCK_NB);  // keeps another command's --force from removing the file
  struct stat status{};
  fstat(descriptor_, &status);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  overwriteInPlace(descriptor_);
  return true;
}

// A program may close every descriptor, and then open a file of its own under the same number.
bool TraceFile::ensureOpen() {
  const auto isOurs = [&](int descriptor) {
    struct stat status{};
    return fstat(descriptor, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
  };
  if (descriptor_ < 0) return false;
  if (isOurs(descriptor_)) return true;
  const int reopened = openWithHighNumber(path_, 0);
  if (reopened < 0) return failWith(errno);
  if (!isOurs(reopened)) {
    close(reopened);
    return failWith(ESTALE);
  }
  descriptor_ = reopened;
  return true;
}

bool TraceFile::write(std::string_view first, std::string_view second) {
  const uint64_t end = length_ + first.size() + second.size();
  if (!ensureOpen()) return false;
  if (!isWithinSizeLimit(end)) return failWith(EFBIG);
  for (uint64_t position = length_; position < end;) {
    const iovec parts[] = {{const_cast<char*>(first.data()), first.size()},
                           {const_cast<char*>(second.data()), second.size()}};
    // Not libc's pwritev, at which a thread can be cancelled.
    const long written = syscall(SYS_pwritev, descriptor_, parts, 2, position, 0);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) {
      failWith(errno);
      [[maybe_unused]] const int ignored = ftruncate(descriptor_, static_cast<off_t>(length_));
      return false;
    }
    const size_t ofFirst = std::min<size_t>(written, first.size());
    first.remove_prefix(ofFirst);
    second.remove_prefix(written - ofFirst);
    position += written;
  }
  length_ = end;
  __atomic_store_n(&header_->length, end, __ATOMIC_RELEASE);
  return true;
}

// On a small disk, what the follower has yet to read may be all that is in the way.
bool TraceFile::writeWhenThereIsRoom(std::string_view first, std::string_view second) {
  if (write(first, second)) return true;
  if (unreleased_.empty() || (failure() != ENOSPC && failure() != EDQUOT)) return false;
  keepPaceWithFollower(0);
  return write(first, second);
}

bool TraceFile::append(uint32_t log, uint32_t sequence, Contents contents, const char* records) {
  ChunkHeader chunk(sizeof chunk + contents.used, log, ChunkRole::Sealed);
  chunk.contents = contents;
  chunk.sequence = sequence;
  const auto lock = spinThenLock(mutex_);
  if (!writeWhenThereIsRoom(bytesOf(&chunk, sizeof chunk), bytesOf(records, contents.used))) return false;
  if (follower_ != 0 && log != kDescriptionLog) {
    unreleased_.push_back({length_ - chunk.size, chunk.size});
    keepPaceWithFollower(kMostUnreadBytes);
  }
  return true;
}

bool TraceFile::define(RecordKind kind, std::string_view payload) {
  const RecordHeader header{static_cast<uint32_t>(sizeof header + payload.size()), kind, 0};
  std::string record = std::string(bytesOf(&header, sizeof header)).append(payload);
  record.resize(paddedTo8(record.size()));
  const Contents contents{static_cast<uint32_t>(record.size()), sumOfWords(record.data(), record.size())};
  return append(kDescriptionLog, 0, contents, record.data());
}

char* TraceFile::appendMapped(const std::string& bytes) {
  const std::lock_guard lock(mutex_);
  return writeWhenThereIsRoom(bytes, {}) ? map(length_ - bytes.size(), bytes.size()) : nullptr;
}

char* TraceFile::map(uint64_t position, size_t size) {
  const uint64_t lead = position % kPageBytes;
  void* start = mmap(nullptr, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_,
                     static_cast<off_t>(position - lead));
  if (start == MAP_FAILED) {
    failWith(errno);
    return nullptr;
  }
  mappings_.emplace_back(start, lead + size);
  return static_cast<char*>(start) + lead;
}

void TraceFile::keepPaceWithFollower(uint64_t mostUnread) {
  const auto consumed = [&] { return __atomic_load_n(&header_->consumed, __ATOMIC_ACQUIRE); };
  const auto isRemoved = [&] { return access(path_.c_str(), F_OK) != 0 && errno == ENOENT; };
  const auto isBehind = [&] { return unreleased_.back().start >= consumed() + mostUnread; };
  if (followingHost_ != nullptr) {
    bridge::HostWait wait(*followingHost_);
    while (isBehind() && bridge::isServing(*followingHost_) && !isRemoved())
      wait.pause(std::chrono::milliseconds(1));
  }
  const bool hasDied = followingHost_ != nullptr && !bridge::hasLivingOwner(followingHost_->hostAlive);
  const uint64_t readTo = hasDied || isRemoved() ? length_ : consumed();
  for (; !unreleased_.empty() && unreleased_.front().start < readTo; unreleased_.pop_front()) {
    // Only whole pages come free, so the hole takes in the chunks just before this one.
    const Extent chunk = unreleased_.front();
    if (released_.start + released_.size != chunk.start) released_.start = chunk.start;
    released_.size = chunk.start + chunk.size - released_.start;
    fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(released_.start),
              static_cast<off_t>(released_.size));
  }
}

void TraceFile::markFinished(uint64_t missing) {
  header_->missing = missing;
  __atomic_store_n(&header_->finished, 1, __ATOMIC_RELEASE);
}

bool TraceFile::failWith(int error) {
  __atomic_store_n(&failure_, error, __ATOMIC_RELAXED);
  return false;
}

}  // namespace hipx::trace
