//===- FilesTest.cpp - Loading and saving tensors -------------------------===//

#include "Harness/Fixture.h"
#include "Harness/Process.h"

#include <csignal>
#include <fstream>
#include <sys/resource.h>

using namespace latten;
using namespace latten::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

class Files : public Fixture {
protected:
  std::string write(const std::string &name, const std::string &contents) {
    std::ofstream(folder / name, std::ios::binary) << contents;
    return folder / name;
  }
  static std::string read(const std::string &name) {
    std::ifstream file(name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
  int64_t countFiles() {
    return std::distance(fs::directory_iterator(folder.path), {});
  }
  testing::AssertionResult refuses(const std::string &contents,
                                   const std::string &reason) {
    return fails([&] { load(write("bad", contents)); }, Error::Kind::Value,
                 {folder / "bad", reason});
  }

  ScratchFolder folder;
  std::string path = folder / "model.safetensors";
};

std::string safetensors(const std::string &header,
                        const std::string &data = "") {
  uint64_t length = header.size();
  return std::string(reinterpret_cast<char *>(&length), 8) + header + data;
}

std::string entry(const std::string &name, const std::string &type,
                  const std::string &shape, const std::string &range) {
  return '"' + name + R"(":{"dtype":")" + type + R"(","shape":[)" + shape +
         R"(],"data_offsets":[)" + range + "]}";
}

std::error_code codeOf(const std::function<void()> &call) {
  try {
    call();
  } catch (const FileError &error) {
    return error.code();
  }
  return {};
}

} // namespace

TEST_F(Files, EveryTypeAndShapeComesBack) {
  std::map<std::string, Tensor> saved;
  for (DType type : AllDTypes)
    for (const Sizes &shape : {Sizes{}, Sizes{2, 0}, Sizes{3, 5}})
      saved["вес \"[\\\n:" + std::to_string(saved.size())] =
          sample(type, shape, Values::Spread).tensor;
  for (Arrangement arrangement : AllArrangements)
    saved[std::to_string(saved.size())] =
        sample(Int16, {3, 5}, arrangement).tensor;
  std::map<std::string, std::string> metadata = {{"step", "7"}, {"é", "{\0"s}};
  save(path, saved, metadata);

  EXPECT_EQ(loadMetadata(path), metadata);
  std::map<std::string, Tensor> loaded = load(path);
  EXPECT_EQ(loaded.size(), saved.size());
  for (const auto &[name, tensor] : saved) {
    saveNpy(folder / "x.npy", tensor);
    for (const Tensor &copy : {loaded.at(name), loadNpy(folder / "x.npy")}) {
      EXPECT_EQ(copy.desc(), tensor.desc());
      EXPECT_EQ(bytesOf(copy), bytesOf(tensor)) << name;
    }
  }
  save(path, {});
  EXPECT_TRUE(load(path).empty());
}

TEST_F(Files, WritesAlignedTensorsFromOneProgram) {
  Tensor x = fromVector<int16_t>({1});
  EXPECT_EQ(growthOf(&Stats::programs_run,
                     [&] { save(path, {{"a", x == 1}, {"b", x + 1}}); }),
            1);
  EXPECT_EQ(read(path),
            safetensors(R"({"a":{"data_offsets":[2,3],"dtype":"BOOL",)"
                        R"("shape":[1]},"b":{"data_offsets":[0,2],)"
                        R"("dtype":"I16","shape":[1]}}    )",
                        "\2\0\1"s));
}

TEST_F(Files, ReadsUnalignedTensorsInAnyOrder) {
  auto loaded =
      load(write("x", safetensors("{" + entry("a", "BF16", "", "1,3") + "," +
                                      entry("\\u00e9", "BOOL", "1", "0,1") +
                                      R"(,"__metadata__":null} )",
                                  "\7\xc0\x3f")));
  EXPECT_TRUE(holds(loaded.at("a"), "bfloat16[]", {1.5}));
  EXPECT_EQ(bytesOf(loaded.at("é")), std::vector{std::byte(1)});
}

TEST_F(Files, ReadsFortranOrderAcrossTiles) {
  for (Shape shape : {Shape{4001, 65}, Shape{3, 90001}, Shape{70, 60, 3}}) {
    Tensor values = arange(shape.product(), Int32);
    saveNpy(path, reshape(values, shape));
    std::string file = read(path);
    Shape reversed = shape;
    std::reverse(reversed.begin(), reversed.end());
    Tensor expected =
        permuteDims(reshape(values, reversed),
                    shape.size() == 2 ? Dims{1, 0} : Dims{2, 1, 0});
    Tensor loaded =
        loadNpy(write("f.npy", file.replace(file.find("False"), 5, "True ")));
    EXPECT_EQ(loaded.shape(), shape);
    EXPECT_TRUE(bytesOf(loaded) == bytesOf(expected)) << shape;
  }
}

TEST_F(Files, HoldsTensorsOnceAndOutlivesTheFile) {
  std::vector<float> values(1 << 20, 3);
  Tensor x = fromVector(values);
  resetPeakBytes();
  EXPECT_EQ(
      growthOf(&Stats::peak_bytes_in_use, [&] { save(path, {{"x", x}}); }), 0);
  EXPECT_EQ(
      growthOf(&Stats::peak_bytes_in_use, [&] { x = load(path).at("x"); }),
      4 << 20);
  fs::resize_file(path, 0);
  EXPECT_TRUE(x.toVector<float>() == values);
}

TEST_F(Files, ReplacesTheSourceThroughALinkAndKeepsItsMode) {
  save(path, {{"x", fromVector<int32_t>({1, 2})}});
  auto mode = fs::perms(0640);
  fs::permissions(path, mode);
  fs::create_symlink("model.safetensors", folder / "link");
  save(folder / "link", {{"x", load(path).at("x") * 2}});
  EXPECT_TRUE(holds(load(path).at("x"), {2, 4}));
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(fs::status(path).permissions(), mode);
  EXPECT_EQ(countFiles(), 2);
}

TEST_F(Files, AFailedSaveLeavesTheOldFile) {
  write("model.safetensors", "old");
  Tensor x = fromVector(std::vector<float>(1 << 16));
  auto rejects = [&](const std::string &name, const Tensor &tensor,
                     const std::string &reason) {
    return fails([&] { save(path, {{name, tensor}}); }, Error::Kind::Value,
                 {reason});
  };
  EXPECT_TRUE(rejects("__metadata__", x, "cannot be named"));
  EXPECT_TRUE(rejects("\xff", x, "UTF-8"));
  EXPECT_TRUE(rejects("w", Tensor(), "'w' is undefined"));

  // A limit on the size of files stands in for a full disk.
  rlimit usual = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  rlimit small = {1000, usual.rlim_max};
  auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  std::error_code code = codeOf([&] { save(path, {{"x", x}}); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(code, std::errc::file_too_large);
  EXPECT_EQ(read(path), "old");
  EXPECT_EQ(countFiles(), 1);
}

TEST_F(Files, ReportsWhatTheSystemRefuses) {
  using enum std::errc;
  EXPECT_EQ(codeOf([&] { load(path); }), no_such_file_or_directory);
  EXPECT_EQ(codeOf([&] { save(folder / "a/b", {}); }),
            no_such_file_or_directory);
  EXPECT_EQ(codeOf([&] { save(folder.path, {}); }), is_a_directory);
  EXPECT_EQ(codeOf([&] { loadNpy(folder.path); }), is_a_directory);
}

TEST_F(Files, RefusesEveryTruncation) {
  save(path, {{"x", fromVector<int32_t>({1, 2})}});
  std::string file = read(path);
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_TRUE(refuses(file.substr(0, size), "truncated")) << size;
}

TEST_F(Files, RefusesInconsistentHeaders) {
  std::string a = entry("a", "U8", "2", "0,2");
  for (const auto &[members, reason] : std::map<std::string, std::string>{
           {a, "the last 2 bytes"},
           {a + "," + a, "same key twice"},
           {a + "," + entry("b", "U8", "3", "1,4"), "'b' overlaps 'a'"},
           {a + "," + entry("b", "U8", "1", "3,4"), "1 bytes before 'b'"},
           {entry("a", "F32", "2", "0,4"), "'a': float32[2] takes 8 bytes"},
           {entry("a", "F8_E4M3", "4", "0,4"), "'F8_E4M3' is not supported"},
           {entry("a", "U8", "-4", "0,4"), "negative or too large"},
           {entry("a", "U8", "4294967296,4294967296", "0,0"), "too large"},
           {entry("a", "U8", "1099511627776", "0,1099511627776"), "truncated"},
           {entry("a", "U8", "1,1,1,1,1,1,1,1,4", "0,4"), "9 axes"},
           {entry("a", "U8", "4", "4,0"), "not a start and an end"},
           {entry("a", "U8", "4.5", "0,4"), "expected integer"},
           {R"("a":{"dtype":"U8"})", "shape"},
           {R"("__metadata__":{"step":1})", "strings to strings"},
           {"\"\xff\":1", "UTF-8"},
           {"\"a\":" + std::string(1 << 20, '['), "nested"},
           {std::string(5 << 20, ','), "values"}})
    EXPECT_TRUE(refuses(safetensors("{" + members + "}", "1234"), reason));
  EXPECT_TRUE(refuses(safetensors("[]"), "not a JSON object"));
  EXPECT_TRUE(refuses(std::string(8, '\xff') + "{}", "the limit is"));
  EXPECT_TRUE(fails([&] { loadNpy(write("x", "\x93NUMPY\2\0\0\0\0\x7f"s)); },
                    Error::Kind::Value, {"the limit is"}));
}

TEST_F(Files, NamesOtherKindsOfFile) {
  EXPECT_TRUE(refuses("PK\3\4 and so on", "pickled PyTorch"));
  EXPECT_TRUE(refuses("\x80\2 and so on", "pickled"));
  EXPECT_TRUE(refuses("\x93NUMPY and so on", ".npy"));
  EXPECT_TRUE(refuses("version https://git-lfs.github.com/spec/v1", "LFS"));
  // A header of 640 bytes starts as a pickle does.
  EXPECT_TRUE(
      load(write("x", safetensors("{" + std::string(638, ' ') + "}"))).empty());
}

TEST_F(Files, ReadsShards) {
  auto loadFolder = [&] { load(folder.path); };
  EXPECT_TRUE(fails(loadFolder, Error::Kind::Value, {"no safetensors"}));
  Tensor one = fromVector<int8_t>({1});
  Tensor two = fromVector<int8_t>({2});
  save(folder / "1.safetensors", {{"a", one}, {"b", one}}, {{"format", "pt"}});
  EXPECT_EQ(load(folder.path).size(), 2U);
  save(folder / "2.safetensors", {{"b", two}});
  EXPECT_TRUE(fails(loadFolder, Error::Kind::Value, {"1.safetensors, 2."}));

  auto index = [&](const std::string &shard) {
    return write("x.safetensors.index.json",
                 R"({"metadata": {"total_size": 2}, "weight_map": {"a": ")" +
                     shard + R"(", "b": "2.safetensors"}})");
  };
  for (const std::string &where : {index("1.safetensors"), folder.path}) {
    auto loaded = load(where);
    EXPECT_TRUE(holds(loaded.at("a"), {1}));
    EXPECT_TRUE(holds(loaded.at("b"), {2}));
    EXPECT_EQ(loadMetadata(where).at("format"), "pt");
  }
  for (const auto &[shard, reason] : std::map<std::string, std::string>{
           {"2.safetensors", "'a' here, but it is missing"},
           {"3.safetensors", "3.safetensors: "},
           {"sub/../../1.safetensors", "not a file in the folder"},
           {folder / "1.safetensors", "not a file in the folder"}})
    EXPECT_TRUE(
        fails([&] { load(index(shard)); }, Error::Kind::Value, {reason}));
}
