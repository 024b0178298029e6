#include "executable.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <vector>

#include <elf.h>
#include <unistd.h>

namespace command {

namespace {

/// Empty if the file is too short for them.
template <class T>
std::vector<T> read_records(std::ifstream& file, std::uint64_t offset, std::uint64_t count) {
  file.clear();
  auto size = static_cast<std::uint64_t>(file.seekg(0, std::ios::end).tellg());
  if (!file || offset > size || count > (size - offset) / sizeof(T))
    return {};
  std::vector<T> records(count);
  file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(records.data()),
            static_cast<std::streamsize>(count * sizeof(T)));
  return records;
}

bool defines(std::ifstream& file, const Elf64_Ehdr& header, const char* name) {
  auto sections = read_records<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB || table.sh_link >= sections.size())
      continue;
    const Elf64_Shdr& strings = sections[table.sh_link];
    auto names = read_records<char>(file, strings.sh_offset, strings.sh_size);
    names.push_back('\0');
    for (const Elf64_Sym& symbol :
         read_records<Elf64_Sym>(file, table.sh_offset, table.sh_size / sizeof(Elf64_Sym)))
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.size() &&
          std::strcmp(&names[symbol.st_name], name) == 0)
        return true;
  }
  return false;
}

} // namespace

std::filesystem::path find_executable(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), X_OK) != 0)
      throw std::system_error{errno, std::generic_category(), "cannot run " + name};
    return name;
  }
  const char* search_path = std::getenv("PATH");
  // mpirun looks in the working directory too, and it no longer sees this name.
  std::istringstream folders{std::string{search_path != nullptr ? search_path : "/bin:/usr/bin"} +
                             ":."};
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path file = std::filesystem::path{folder.empty() ? "." : folder} / name;
    if (access(file.c_str(), X_OK) == 0 && is_regular_file(file))
      return file;
  }
  throw std::runtime_error{"cannot run " + name + ": there is no such program in PATH or here"};
}

executable_traits inspect_executable(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  auto headers = read_records<Elf64_Ehdr>(file, 0, is_regular_file(path) ? 1 : 0);
  if (headers.empty() || std::memcmp(headers[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      headers[0].e_ident[EI_CLASS] != ELFCLASS64)
    return {};
  auto segments = read_records<Elf64_Phdr>(file, headers[0].e_phoff, headers[0].e_phnum);
  return {std::ranges::count(segments, Elf64_Word{PT_INTERP}, &Elf64_Phdr::p_type) == 0,
          defines(file, headers[0], "PMPI_Init") || defines(file, headers[0], "PMPI_Init_thread")};
}

} // namespace command
