#include "preload/symbols.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

namespace check {

namespace {

/// One at a time, since no library may be opened while the loader lists them. The program is 0.
std::optional<dl_phdr_info> loaded_library(int index) {
  struct search {
    int left;
    std::optional<dl_phdr_info> found;
  } state{index, std::nullopt};
  auto visit = [](dl_phdr_info* library, std::size_t, void* context) {
    auto& wanted = *static_cast<search*>(context);
    if (wanted.left-- == 0)
      wanted.found = *library;
    return wanted.found ? 1 : 0;
  };
  dl_iterate_phdr(visit, &state);
  return state.found;
}

bool is_own(const void* address) {
  return library_of(address).dli_fbase == own_library().dli_fbase;
}

template <class T>
T* at(std::uintptr_t address) {
  return reinterpret_cast<T*>(address); // NOLINT(performance-no-int-to-ptr)
}

const Elf64_Phdr* segment_of(const dl_phdr_info& library, Elf64_Word type) {
  for (const Elf64_Phdr& segment : std::span{library.dlpi_phdr, library.dlpi_phnum})
    if (segment.p_type == type)
      return &segment;
  return nullptr;
}

/// An entry of the dynamic section, or 0.
std::uintptr_t dynamic_value(const dl_phdr_info& library, Elf64_Sxword tag) {
  if (const Elf64_Phdr* dynamic = segment_of(library, PT_DYNAMIC))
    for (auto* entry = at<Elf64_Dyn>(library.dlpi_addr + dynamic->p_vaddr); entry->d_tag != DT_NULL;
         ++entry)
      if (entry->d_tag == tag)
        return entry->d_un.d_val;
  return 0;
}

/// The loader has made most such entries absolute, but not all.
template <class T>
const T* dynamic_table(const dl_phdr_info& library, Elf64_Sxword tag) {
  std::uintptr_t address = dynamic_value(library, tag);
  return at<const T>(address < library.dlpi_addr ? library.dlpi_addr + address : address);
}

void clear_reference(const dl_phdr_info& library, std::uintptr_t place) {
  std::uintptr_t page_size = getpagesize();
  std::uintptr_t page = place & -page_size;
  const Elf64_Phdr* fixed = segment_of(library, PT_GNU_RELRO);
  std::uintptr_t start = fixed != nullptr ? library.dlpi_addr + fixed->p_vaddr : 0;
  bool is_protected =
      fixed != nullptr && page + page_size > start && page + page_size <= start + fixed->p_memsz;
  if (is_protected && mprotect(at<void>(page), page_size, PROT_READ | PROT_WRITE) != 0)
    return;
  *at<void*>(place) = nullptr;
  if (is_protected)
    mprotect(at<void>(page), page_size, PROT_READ);
}

void restore_weak_references(const dl_phdr_info& library) {
  const auto* symbols = dynamic_table<Elf64_Sym>(library, DT_SYMTAB);
  const auto* names = dynamic_table<char>(library, DT_STRTAB);
  for (const Elf64_Rela& reference :
       std::span{dynamic_table<Elf64_Rela>(library, DT_RELA),
                 dynamic_value(library, DT_RELASZ) / sizeof(Elf64_Rela)}) {
    const Elf64_Sym& symbol = symbols[ELF64_R_SYM(reference.r_info)];
    const char* name = names + symbol.st_name;
    std::uintptr_t place = library.dlpi_addr + reference.r_offset;
    if (ELF64_ST_BIND(symbol.st_info) == STB_WEAK && symbol.st_shndx == SHN_UNDEF &&
        std::string_view{name}.starts_with("MPI") && is_own(*at<void*>(place)) &&
        find_symbol(name) == nullptr)
      clear_reference(library, place);
  }
}

} // namespace

Dl_info library_of(const void* address) {
  Dl_info found{};
  dladdr(address, &found);
  return found;
}

Dl_info own_library() {
  static const char anchor = 0;
  return library_of(&anchor);
}

void* find_symbol(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name))
    return next;
  // Python loads its modules, and so their MPI, with local symbols.
  for (int index = 1; std::optional<dl_phdr_info> each = loaded_library(index); ++index) {
    void* library = dlopen(each->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr)
      continue;
    // The library is left open then, so that the address stays good.
    if (void* found = dlsym(library, name); found != nullptr && !is_own(found))
      return found;
    dlclose(library);
  }
  return nullptr;
}

void restore_weak_references() {
  for (int index = 0; std::optional<dl_phdr_info> each = loaded_library(index); ++index)
    restore_weak_references(*each);
}

} // namespace check
