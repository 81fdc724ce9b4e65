//===- SharedLibrary.cpp - Linking an exported library --------------------===//

#include "SharedLibrary.h"

#include "latten/Formats/File.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>
#include <filesystem>

using namespace latten;
using llvm::StringRef;
using Path = std::filesystem::path;

static constexpr char RuntimeName[] = "liblatten_runtime.so";

/// It is beside liblatten.so, or in the folder of libraries of a tool's prefix.
static Path findRuntimeFolder() {
  Dl_info self = {};
  dladdr(RuntimeName, &self);
  Path tools =
      Path(llvm::sys::fs::getMainExecutable("", nullptr)).parent_path();
  for (const Path &folder :
       {Path(self.dli_fname ? self.dli_fname : "").parent_path(),
        tools / "../lib", tools / LATTEN_LIBRARIES_FROM_TOOLS}) {
    std::error_code problem;
    Path runtime = canonical(folder / RuntimeName, problem);
    if (!problem && !folder.empty())
      return runtime.parent_path();
  }
  fail("cannot find ", RuntimeName, ", which is installed beside liblatten.so");
}

static std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    throw FileError(path, file.getError());
  return std::move(*file);
}

static void writeFile(const std::string &path, StringRef bytes) {
  replaceFile(path, [&](llvm::raw_ostream &file) { file << bytes; });
}

static void runCCompiler(std::vector<std::string> arguments,
                         const std::string &log) {
  const char *set = std::getenv("CC");
  std::string name = set && *set ? set : "cc";
  llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(name);
  if (!program || !llvm::sys::fs::can_execute(*program))
    fail("exporting needs the C compiler '", name, "'; CC can name another");
  std::vector<StringRef> command = {*program};
  command.insert(command.end(), arguments.begin(), arguments.end());
  if (llvm::sys::ExecuteAndWait(*program, command, std::nullopt,
                                {StringRef(), log, log}))
    fail("'", name, "' could not link the library\n",
         readFile(log)->getBuffer().str());
}

void latten::writeSharedLibrary(const std::string &path,
                                const SharedLibrary &library) {
  Path runtimeFolder = findRuntimeFolder();
  llvm::SmallString<64> created;
  if (std::error_code problem =
          llvm::sys::fs::createUniqueDirectory("latten-export", created))
    throw FileError("a temporary folder", problem);
  llvm::scope_exit cleanUp(
      [&] { std::ignore = llvm::sys::fs::remove_directories(created); });
  Path work = created.c_str();

  replaceFile(work / "constants", [&](llvm::raw_ostream &file) {
    for (const auto &argument : library.arguments)
      if (const auto *bytes = std::get_if<StringRef>(&argument))
        file << *bytes;
  });
  writeFile(work / "entry.c",
            printSource(library, (work / "constants").native()));
  writeFile(work / "kernels.o", library.object);
  writeFile(work / "exports",
            toText("{ global: ", library.name, "_run; local: *; };\n"));

  std::vector<std::string> arguments = {"-shared",
                                        "-fPIC",
                                        "-O1",
                                        "-o",
                                        work / "library",
                                        work / "entry.c",
                                        work / "kernels.o",
                                        runtimeFolder / RuntimeName,
                                        "-lm"};
  // A runtime that was copied beside the library comes first.
  for (const std::string &option :
       {"-rpath=$ORIGIN:" + runtimeFolder.native(),
        "-soname=" + Path(path).filename().native(),
        "--version-script=" + (work / "exports").native(),
        std::string("--no-undefined")})
    arguments.insert(arguments.end(), {"-Xlinker", option});
  runCCompiler(std::move(arguments), work / "log");

  writeFile(path, readFile(work / "library")->getBuffer());
  writeFile(Path(path).replace_filename(library.name + ".h"),
            printHeader(library));
}
