//===- File.cpp - Reading and replacing files -----------------------------===//

#include "latten/Formats/File.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <filesystem>
#include <random>
#include <unistd.h>

using namespace latten;
namespace fs = llvm::sys::fs;

static void check(const std::string &path, std::error_code problem) {
  if (problem)
    throw FileError(path, problem);
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

InputFile::InputFile(std::string given) : path(std::move(given)) {
  // Opening a pipe would wait for a writer.
  fs::file_status status;
  check(path, fs::status(path, status));
  if (fs::is_directory(status))
    check(path, std::make_error_code(std::errc::is_a_directory));
  if (!fs::is_regular_file(status))
    reject("this is not a regular file");
  check(path, fs::openFileForRead(path, descriptor));
  // A save may have replaced the file since.
  if (std::error_code problem = fs::status(descriptor, status)) {
    close(descriptor);
    check(path, problem);
  }
  numBytes = static_cast<int64_t>(status.getSize());
}

InputFile::~InputFile() { close(descriptor); }

void InputFile::rejectLookalikes() const {
  std::string text = readText(0, std::min<int64_t>(numBytes, 32), "start");
  llvm::StringRef start = text;
  if (start.starts_with("PK\3\4"))
    reject("this is a zip archive, such as a pickled PyTorch checkpoint or a "
           ".npz file, which is not supported");
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
    reject("this is a pickled Python object, which is not supported");
  if (start.starts_with("version https://git-lfs"))
    reject("this is a Git LFS pointer; `git lfs pull` fetches the real file");
  if (start.starts_with("\x93NUMPY"))
    reject("this is a .npy file");
}

void InputFile::require(int64_t offset, int64_t count, const char *part) const {
  if (count > numBytes - offset)
    reject("the file is truncated: its ", part, " needs ", count,
           " bytes, but there are ", numBytes - offset);
}

void InputFile::read(int64_t offset, int64_t count,
                     std::byte *destination) const {
  llvm::MutableArrayRef<char> rest(reinterpret_cast<char *>(destination),
                                   count);
  while (!rest.empty()) {
    llvm::Expected<size_t> done =
        fs::readNativeFileSlice(descriptor, rest, offset + count - rest.size());
    if (!done)
      check(path, llvm::errorToErrorCode(done.takeError()));
    if (*done == 0)
      reject("the file was truncated while it was being read");
    rest = rest.drop_front(*done);
  }
}

std::string InputFile::readText(int64_t offset, int64_t count,
                                const char *part) const {
  require(offset, count, part);
  std::string text(count, '\0');
  read(offset, count, reinterpret_cast<std::byte *>(text.data()));
  return text;
}

uint64_t InputFile::readNumber(int64_t offset, int64_t width,
                               const char *part) const {
  require(offset, width, part);
  uint64_t number = 0;
  read(offset, width, reinterpret_cast<std::byte *>(&number));
  return number;
}

StoredArray InputFile::readArray(int64_t offset, const TensorDesc &desc) const {
  StoredArray array{desc, Memory::allocate(desc.numBytes())};
  read(offset, desc.numBytes(), array.memory.data);
  normalizeBools(array);
  return array;
}

void latten::normalizeBools(const StoredArray &array) {
  if (array.desc.dtype == DType::Bool)
    for (std::byte &value : std::span(array.memory.data, array.desc.numBytes()))
      value = std::byte(value != std::byte());
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

/// Some file systems, and all devices, have nothing to synchronize.
static std::error_code synchronize(int descriptor) {
  return fsync(descriptor) == 0 || errno == EINVAL ? std::error_code()
                                                   : llvm::errnoAsErrorCode();
}

static void writeDurably(const std::string &path, int descriptor,
                         llvm::function_ref<void(llvm::raw_ostream &)> write) {
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/false);
  // A stream that is destroyed with an error ends the process.
  llvm::scope_exit forgetError([&] {
    stream.flush();
    stream.clear_error();
  });
  write(stream);
  stream.flush();
  check(path, stream.error());
  check(path, synchronize(descriptor));
}

/// Where `path` leads, whether or not a file is there. It has no cycle.
static std::filesystem::path followLinks(std::filesystem::path path) {
  for (std::error_code notALink;;) {
    std::filesystem::path next = std::filesystem::read_symlink(path, notALink);
    if (notALink)
      return path;
    path = path.parent_path() / next;
  }
}

void latten::replaceFile(const std::string &path,
                         llvm::function_ref<void(llvm::raw_ostream &)> write) {
  int descriptor = -1;
  llvm::scope_exit closeFile([&] {
    if (descriptor >= 0)
      close(descriptor);
  });
  fs::file_status old;
  if (std::error_code problem = fs::status(path, old);
      problem != std::errc::no_such_file_or_directory)
    check(path, problem);
  bool exists = fs::exists(old);
  if (exists && !fs::is_regular_file(old)) {
    check(path, fs::openFileForWrite(path, descriptor, fs::CD_OpenExisting));
    return writeDurably(path, descriptor, write);
  }
  // Renaming would not mind that the file is read-only.
  if (exists)
    check(path, fs::access(path, fs::AccessMode::Write));

  std::filesystem::path target = followLinks(path);
  std::filesystem::path folder =
      target.has_parent_path() ? target.parent_path() : ".";
  // `createUniqueFile` would also replace each % in the folder's name.
  std::string temporary = folder / toText(".latten-", getpid(), '-',
                                          std::random_device()(), ".tmp");
  check(path, fs::openFileForWrite(temporary, descriptor, fs::CD_CreateNew,
                                   fs::OF_None, exists ? 0600 : 0666));
  llvm::scope_exit discard([&] { unlink(temporary.c_str()); });
  if (exists) {
    // Only root can give a file away, and some file systems have no modes.
    if (fs::changeFileOwnership(descriptor, old.getUser(), old.getGroup()))
      std::ignore =
          fs::changeFileOwnership(descriptor, geteuid(), old.getGroup());
    std::ignore = fs::setPermissions(descriptor, old.permissions());
  }
  writeDurably(path, descriptor, write);
  check(path, fs::rename(temporary, target.native()));
  discard.release();

  // The new name is durable once its folder is, which may not be readable.
  close(descriptor);
  descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0)
    check(path, synchronize(descriptor));
}
