//===- DiskCacheTest.cpp - Kernels that outlive the process ---------------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"
#include "Workloads.h"

#include <fstream>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace latten::test {
namespace {

namespace fs = std::filesystem;

std::string read(const fs::path &path) {
  return {std::istreambuf_iterator<char>(std::ifstream(path).rdbuf()), {}};
}

class DiskCacheTest : public Fixture {
protected:
  void TearDown() override {
    unsetenv("LATTEN_CACHE_MB");
    Fixture::TearDown();
  }

  /// Checks a program of several kernels with none in memory, as a new process
  /// would, and gives how many it compiled.
  int64_t runAnew() {
    setOption(&Options::cacheDirectory, cache);
    return growthOf(&Stats::kernels_compiled, [] {
      Tensor x = input({1, 2, 3, 4}, {2, 2});
      Tensor huge = input({0, 1e20F}, {2});
      Tensor product = matmul(x, x) + 1, total = sum(x), sine = sin(huge);
      materialize({product, total, sine});
      EXPECT_TRUE(holds(product, {8, 11, 16, 23}));
      EXPECT_TRUE(holds(total, {10}));
      EXPECT_NEAR(sine.toVector<float>()[1], std::sin(double(1e20F)), 1e-6);
    });
  }

  static Tensor input(const std::vector<float> &values, const Shape &shape) {
    return fromBytes(std::as_bytes(std::span(values)), shape, Float32);
  }

  std::vector<fs::path> listEntries() const {
    std::vector<fs::path> entries;
    for (const fs::path &path : fs::directory_iterator(cache))
      if (path.filename().string().starts_with("latten-kernel-"))
        entries.push_back(path);
    return entries;
  }

  /// Starts a process that runs `work`, and fails if an expectation in it does.
  static pid_t start(const std::function<void()> &work) {
    std::fflush(nullptr);
    pid_t child = fork();
    if (child == 0) {
      alarm(120);
      work();
      std::fflush(nullptr);
      _exit(HasFailure());
    }
    return child;
  }
  static bool succeeds(pid_t child) {
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
  }

  static constexpr int64_t NumKernels = 3;
  ScratchFolder folder;
  std::string cache = folder / "a/cache";
};

/// For tests that fork, which CUDA does not survive, or that are about CPUs.
class DiskCacheOnCPUTest : public DiskCacheTest {
protected:
  void SetUp() override {
    if (getDefaultDevice().isCUDA())
      GTEST_SKIP() << "the default device is a GPU";
  }
};

TEST_F(DiskCacheTest, AWarmCacheCompilesNothing) {
  EXPECT_EQ(runAnew(), NumKernels);
  EXPECT_EQ(listEntries().size(), NumKernels);
  EXPECT_EQ(runAnew(), 0);
  cache = "off";
  EXPECT_EQ(runAnew(), NumKernels);
  EXPECT_EQ(runAnew(), NumKernels);
  EXPECT_FALSE(fs::exists("off"));
}

TEST_F(DiskCacheTest, TheDefaultIsPrivateInTheUsersCacheDirectory) {
  setenv("XDG_CACHE_HOME", folder.path.c_str(), 1);
  mode_t mask = umask(0);
  cache = "";
  EXPECT_EQ(runAnew(), NumKernels);
  EXPECT_EQ(runAnew(), 0);
  umask(mask);
  unsetenv("XDG_CACHE_HOME");
  cache = folder / "latten";
  EXPECT_EQ(fs::status(cache).permissions(), fs::perms(0700));
  ASSERT_EQ(listEntries().size(), NumKernels);
  for (const fs::path &entry : listEntries())
    EXPECT_EQ(fs::status(entry).permissions(), fs::perms(0600));
}

TEST_F(DiskCacheTest, ADamagedEntryIsCompiledAgain) {
  runAnew();
  std::vector<fs::path> entries = listEntries();
  fs::path entry = entries.at(0);
  std::string whole = read(entry);
  // The last is sound, but has another key.
  std::vector<std::string> damaged = {"", whole.substr(0, 20),
                                      whole.substr(0, whole.size() - 1),
                                      whole + '\0', read(entries.at(1))};
  for (size_t place :
       {size_t{0}, size_t{40}, whole.size() / 2, whole.size() - 1})
    damaged.emplace_back(whole)[place] ^= 1;
  for (const std::string &bytes : damaged) {
    std::ofstream(entry) << bytes;
    EXPECT_EQ(runAnew(), 1);
    EXPECT_EQ(runAnew(), 0);
  }
}

TEST_F(DiskCacheTest, OnlyPlainFilesAreEntries) {
  runAnew();
  std::vector<fs::path> entries = listEntries();
  ASSERT_EQ(entries.size(), 3);
  fs::rename(entries[0], folder / "elsewhere");
  fs::create_symlink(folder / "elsewhere", entries[0]);
  fs::remove(entries[1]);
  ASSERT_EQ(mkfifo(entries[1].c_str(), 0600), 0);
  fs::remove(entries[2]);
  fs::create_directory(entries[2]);
  EXPECT_EQ(runAnew(), 3);
  // A file can replace all but the folder.
  EXPECT_EQ(runAnew(), 1);
  EXPECT_EQ(listEntries().size(), 3);
}

TEST_F(DiskCacheTest, NothingIsLoadedThatOthersCanWrite) {
  runAnew();
  for (fs::perms bit : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(listEntries().at(0), bit, fs::perm_options::add);
    EXPECT_EQ(runAnew(), 1);
    fs::permissions(cache, bit, fs::perm_options::add);
    EXPECT_EQ(runAnew(), NumKernels);
    fs::permissions(cache, bit, fs::perm_options::remove);
    EXPECT_EQ(runAnew(), 0);
  }
}

TEST_F(DiskCacheTest, NothingIsLoadedThatOthersOwn) {
  runAnew();
  if (chown(listEntries().at(0).c_str(), geteuid() + 1, -1) != 0)
    GTEST_SKIP() << "only root can give a file away";
  EXPECT_EQ(runAnew(), 1);
  ASSERT_EQ(chown(cache.c_str(), geteuid() + 1, -1), 0);
  EXPECT_EQ(runAnew(), NumKernels);
}

TEST_F(DiskCacheTest, AFolderThatCannotBeMadeCostsOnlySpeed) {
  std::ofstream(folder / "a") << "not a folder";
  EXPECT_EQ(runAnew(), NumKernels);
  EXPECT_EQ(runAnew(), NumKernels);
}

TEST_F(DiskCacheTest, TheLimitMustBeANumber) {
  for (const char *limit : {"0", "-1", "1G"}) {
    setenv("LATTEN_CACHE_MB", limit, 1);
    setOption(&Options::cacheDirectory, cache);
    EXPECT_TRUE(fails([] { materialize(-input({1}, {1})); },
                      Error::Kind::Internal, {"LATTEN_CACHE_MB", limit}));
  }
}

TEST_F(DiskCacheOnCPUTest, AReadOnlyFolderIsStillRead) {
  EXPECT_TRUE(succeeds(start([&] {
    // Permissions do not stop root.
    constexpr uid_t nobody = 65534;
    if (geteuid() == 0) {
      ASSERT_EQ(chown(folder.path.c_str(), nobody, -1), 0);
      ASSERT_EQ(setuid(nobody), 0);
    }
    runAnew();
    fs::remove(listEntries().at(0));
    fs::permissions(cache, fs::perms(0500));
    EXPECT_EQ(runAnew(), 1);
    EXPECT_EQ(runAnew(), 1);
    fs::permissions(cache, fs::perms(0700));
  })));
}

TEST_F(DiskCacheOnCPUTest, NoRoomForAFileCostsOnlySpeed) {
  EXPECT_TRUE(succeeds(start([&] {
    rlimit usual = {};
    getrlimit(RLIMIT_FSIZE, &usual);
    for (rlim_t bytes : {0, 100}) {
      rlimit tight = {bytes, usual.rlim_max};
      setrlimit(RLIMIT_FSIZE, &tight);
      int64_t compiled = runAnew();
      setrlimit(RLIMIT_FSIZE, &usual);
      EXPECT_EQ(compiled, NumKernels);
      EXPECT_TRUE(listEntries().empty());
    }
  })));
}

TEST_F(DiskCacheOnCPUTest, EachCPUHasItsOwnEntries) {
  for (int64_t expected : {NumKernels, int64_t{0}}) {
    for (const char *cpu : cpusToTest()) {
      try {
        setOption(&Options::cpu, cpu);
      } catch (const Error &) {
        continue;
      }
      EXPECT_EQ(runAnew(), expected) << cpu;
    }
  }
}

TEST_F(DiskCacheOnCPUTest, EightProcessesShareIt) {
  std::vector<pid_t> children(8);
  for (pid_t &child : children)
    child = start([&] {
      runAnew();
      // Others may be replacing these entries meanwhile.
      for (int round = 0; round < 5; ++round)
        EXPECT_EQ(runAnew(), 0);
    });
  for (pid_t child : children)
    EXPECT_TRUE(succeeds(child));
  EXPECT_EQ(listEntries().size(), NumKernels);
  EXPECT_EQ(runAnew(), 0);
}

TEST_F(DiskCacheOnCPUTest, TheLeastRecentlyUsedAreEvicted) {
  setenv("LATTEN_CACHE_MB", "1", 1);
  Tensor x = input({4}, {1});
  auto runPrograms = [&](int64_t first, int64_t end) {
    setOption(&Options::cacheDirectory, cache);
    return growthOf(&Stats::kernels_compiled, [&] {
      for (int64_t number = first; number < end; ++number)
        materialize(bench::recordDistinctProgram(x, number));
    });
  };
  runAnew();
  runPrograms(0, 150);
  std::ofstream(cache + "/notes") << "not an entry";
  for (const fs::path &path : fs::directory_iterator(cache))
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::days(1));
  EXPECT_EQ(runAnew(), 0);
  runPrograms(150, 300);

  // Each takes a block of 4 KB or more.
  EXPECT_LE(listEntries().size(), 256);
  EXPECT_TRUE(fs::exists(cache + "/notes"));
  EXPECT_EQ(runAnew(), 0);
  EXPECT_EQ(runPrograms(290, 300), 0);
  EXPECT_EQ(runPrograms(0, 10), 10);
}

} // namespace
} // namespace latten::test
