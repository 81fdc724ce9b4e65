//===- BuildId.cpp - Which build of the compiler this is ------------------===//

#include "BuildId.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/TargetParser/Host.h"

#include <link.h>

using namespace llvm;

using Segment = ElfW(Phdr);
using Note = ElfW(Nhdr);

static std::string findIdAmongNotes(StringRef notes, uint64_t alignment) {
  while (notes.size() >= sizeof(Note)) {
    Note note;
    std::memcpy(&note, notes.data(), sizeof(Note));
    uint64_t start = alignTo(sizeof(Note) + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID &&
        notes.substr(sizeof(Note)).starts_with(ELF_NOTE_GNU))
      return toHex(notes.substr(start, note.n_descsz));
    notes = notes.substr(alignTo(start + note.n_descsz, alignment));
  }
  return "";
}

/// The ID of the program or library that holds `address`. It is read from
/// memory, since an upgrade may have replaced the file.
static std::string findId(uintptr_t address) {
  struct Search {
    uintptr_t address;
    std::string id;
  } search{address};
  auto visit = [](dl_phdr_info *library, size_t, void *state) {
    Search &search = *static_cast<Search *>(state);
    ArrayRef segments(library->dlpi_phdr, library->dlpi_phnum);
    if (none_of(segments, [&](const Segment &segment) {
          return search.address - library->dlpi_addr - segment.p_vaddr <
                 segment.p_memsz;
        }))
      return 0;
    for (const Segment &segment : segments)
      if (segment.p_type == PT_NOTE && search.id.empty())
        search.id = findIdAmongNotes(
            {std::bit_cast<const char *>(library->dlpi_addr + segment.p_vaddr),
             segment.p_memsz},
            std::max<uint64_t>(segment.p_align, 4));
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.id;
}

std::string latten::getBuildId() {
  std::string ours = findId(reinterpret_cast<uintptr_t>(&findId));
  std::string llvms =
      findId(reinterpret_cast<uintptr_t>(&sys::getProcessTriple));
  return ours.empty() || llvms.empty() ? "" : ours + ' ' + llvms;
}
