//===- DiskCache.cpp - Kernels that outlive the process -------------------===//

#include "DiskCache.h"
#include "BuildId.h"
#include "CacheEntry.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace latten;
using namespace llvm;

static constexpr uint32_t DefaultMegabytes = 256;
/// What a file takes on disk is counted in these.
static constexpr uint64_t BlockBytes = 4096;
/// The part of the limit that is written between two evictions.
static constexpr uint64_t SlackDivisor = 8;
/// A hit marks an entry as used only this often, so that most write nothing.
static constexpr time_t SecondsBetweenTouches = 3600;

static constexpr StringLiteral EntryPrefix = "latten-kernel-";
/// Has a byte for each block that was written since the last eviction.
static constexpr char TallyName[] = "latten-tally";

//===----------------------------------------------------------------------===//
// Files
//===----------------------------------------------------------------------===//

namespace {

/// An open file or folder that only this user can change. The check is made on
/// the descriptor, so that no one can swap the file after it.
class PrivateFile {
public:
  static PrivateFile openFolder(const std::string &path) {
    return {AT_FDCWD, path, O_RDONLY | O_DIRECTORY, S_IFDIR};
  }
  /// Opens a file of this folder. It never waits, as it might for a pipe.
  PrivateFile open(const std::string &name, int flags) const {
    return {descriptor, name, flags | O_NOFOLLOW | O_NONBLOCK, S_IFREG};
  }
  PrivateFile(const PrivateFile &) = delete;
  PrivateFile &operator=(const PrivateFile &) = delete;
  ~PrivateFile() {
    if (descriptor >= 0)
      close(descriptor);
  }

  explicit operator bool() const { return isPrivate; }
  int get() const { return descriptor; }
  /// As it was when it was opened.
  const struct stat &getStatus() const { return status; }

  bool write(StringRef bytes) const {
    return std::cmp_equal(::write(descriptor, bytes.data(), bytes.size()),
                          bytes.size());
  }

private:
  PrivateFile(int folder, const std::string &name, int flags, mode_t type)
      : descriptor(openat(folder, name.c_str(), flags | O_CLOEXEC, 0600)) {
    isPrivate = descriptor >= 0 && fstat(descriptor, &status) == 0 &&
                (status.st_mode & S_IFMT) == type &&
                status.st_uid == geteuid() &&
                !(status.st_mode & (S_IWGRP | S_IWOTH));
  }

  int descriptor;
  struct stat status = {};
  bool isPrivate;
};

} // namespace

static std::string getEntryName(StringRef key) {
  return EntryPrefix.str() + digest(key);
}

/// Beyond `ulimit -f`, a write would end the process with a signal.
static bool mayWrite(uint64_t bytes) {
  rlimit limit = {};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes < limit.rlim_cur;
}

/// Removes the least recently used entries beyond `maxBytes`, and with them
/// what killed writers have left. LLVM's `pruneCache` ends the process if the
/// folder is removed meanwhile.
static void evict(const std::string &path, const PrivateFile &folder,
                  uint64_t maxBytes) {
  struct Entry {
    sys::TimePoint<> used;
    uint64_t bytes;
    std::string name;
  };
  std::vector<Entry> entries;
  std::error_code problem;
  for (sys::fs::directory_iterator
           file(path, problem, /*follow_symlinks=*/false),
       end;
       !problem && file != end; file.increment(problem)) {
    StringRef name = sys::path::filename(file->path());
    if (!name.starts_with(EntryPrefix))
      continue;
    if (ErrorOr<sys::fs::basic_file_status> status = file->status())
      entries.push_back({status->getLastModificationTime(),
                         alignTo(status->getSize() + 1, BlockBytes),
                         name.str()});
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry &entry : entries) {
    total += entry.bytes;
    if (total > maxBytes)
      unlinkat(folder.get(), entry.name.c_str(), 0);
  }
}

//===----------------------------------------------------------------------===//
// DiskCache
//===----------------------------------------------------------------------===//

Expected<DiskCache> DiskCache::create(StringRef directory, StringRef settings) {
  DiskCache cache;
  if (directory == "off")
    return cache;
  uint32_t megabytes = DefaultMegabytes;
  if (std::string text = sys::Process::GetEnv("LATTEN_CACHE_MB").value_or("");
      !text.empty() && (!to_integer(text, megabytes, 10) || megabytes == 0))
    return createStringError(
        "LATTEN_CACHE_MB must be a positive integer, not '" + text + "'");
  cache.maxBytes = uint64_t{megabytes} << 20;

  SmallString<128> path(directory);
  if (path.empty()) {
    if (!sys::path::cache_directory(path) || !sys::path::is_absolute(path))
      return cache;
    sys::path::append(path, "latten");
  }
  std::string build = getBuildId();
  if (build.empty() || sys::fs::make_absolute(path))
    return cache;
  cache.path = path.str();
  cache.prefix = build + '\n' + settings.str() + '\n';
  return cache;
}

std::optional<KernelCode> DiskCache::find(StringRef key) const {
  if (path.empty())
    return std::nullopt;
  PrivateFile folder = PrivateFile::openFolder(path);
  if (!folder)
    return std::nullopt;
  std::string fullKey = prefix + key.str();
  PrivateFile file = folder.open(getEntryName(fullKey), O_RDONLY);
  const struct stat &status = file.getStatus();
  if (!file || std::cmp_greater(status.st_size, maxBytes / SlackDivisor))
    return std::nullopt;
  std::string bytes(status.st_size, '\0');
  if (read(file.get(), bytes.data(), bytes.size()) != status.st_size)
    return std::nullopt;
  if (time(nullptr) - status.st_mtime > SecondsBetweenTouches)
    futimens(file.get(), nullptr);
  return decodeCacheEntry(fullKey, bytes);
}

void DiskCache::insert(StringRef key, const KernelCode &code) const {
  if (path.empty() || sys::fs::create_directories(path, /*IgnoreExisting=*/true,
                                                  sys::fs::owner_all))
    return;
  PrivateFile folder = PrivateFile::openFolder(path);
  if (!folder)
    return;
  std::string fullKey = prefix + key.str();
  std::string bytes = encodeCacheEntry(fullKey, code);
  uint64_t slack = maxBytes / SlackDivisor;
  uint64_t blocks = bytes.size() / BlockBytes + 1;
  PrivateFile tally = folder.open(TallyName, O_WRONLY | O_CREAT | O_APPEND);
  if (!tally) {
    // No entry may go uncounted, and the next one starts a new tally.
    unlinkat(folder.get(), TallyName, 0);
    return;
  }
  uint64_t tallied = tally.getStatus().st_size + blocks;
  if (bytes.size() >= slack || !mayWrite(bytes.size() + tallied))
    return;
  if (tallied * BlockBytes > slack && ftruncate(tally.get(), 0) == 0)
    evict(path, folder, maxBytes - slack);
  if (!tally.write(std::string(blocks, '.')))
    return;

  // Nothing is synchronized: the digest finds what a crash has cut short.
  std::string name = getEntryName(fullKey);
  std::string temporary = name + '.' + std::to_string(gettid());
  PrivateFile file = folder.open(temporary, O_WRONLY | O_CREAT | O_EXCL);
  if (!file || !file.write(bytes) ||
      renameat(folder.get(), temporary.c_str(), folder.get(), name.c_str()))
    unlinkat(folder.get(), temporary.c_str(), 0);
}
