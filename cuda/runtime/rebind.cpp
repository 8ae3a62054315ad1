#include "rebind.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

namespace wick::detail::cuda {
namespace {

struct Binding {
  std::string_view name;
  void* function;
};

bool is_from_nvidia(std::string_view path) {
  constexpr std::array names{"/libcuda.",    "/libnvidia-", "/libcublas", "/libcufft",    "/libcusolver",
                             "/libcusparse", "/libnccl",    "/libnvrtc",  "/libnvJitLink"};
  return std::ranges::any_of(names, [&](const char* name) { return path.find(name) != std::string_view::npos; });
}

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
void rebind(const dl_phdr_info& library, const Binding& binding) {
  const auto page_of = [](uintptr_t address) { return address - address % getpagesize(); };
  std::array<uintptr_t, DT_NUM> dynamic{};
  uintptr_t read_only_begin = 0;
  uintptr_t read_only_end = 0;
  for (const Elf64_Phdr& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    const uintptr_t begin = library.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO) {
      read_only_begin = page_of(begin);
      read_only_end = page_of(begin + segment.p_memsz);
    }
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(begin); entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag < DT_NUM) dynamic[entry->d_tag] = entry->d_un.d_ptr;
    }
  }
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  for (const auto [table, size] : {std::array{DT_JMPREL, DT_PLTRELSZ}, std::array{DT_RELA, DT_RELASZ}}) {
    // The linker puts the relative relocations first. They name no symbol, and a large library has very many.
    const std::span all(reinterpret_cast<const Elf64_Rela*>(dynamic[table]), dynamic[size] / sizeof(Elf64_Rela));
    const auto is_relative = [](const Elf64_Rela& relocation) { return ELF64_R_SYM(relocation.r_info) == 0; };
    const auto first = table == DT_RELA ? std::ranges::partition_point(all, is_relative) : all.begin();
    for (const Elf64_Rela& relocation : std::span(first, all.end())) {
      if (names + symbols[ELF64_R_SYM(relocation.r_info)].st_name != binding.name) continue;
      const uintptr_t address = library.dlpi_addr + relocation.r_offset;
      void*& slot = *reinterpret_cast<void**>(address);
      void* const page = reinterpret_cast<void*>(page_of(address));
      if (slot == binding.function || mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) continue;
      slot = binding.function;
      if (address >= read_only_begin && address < read_only_end) mprotect(page, 1, PROT_READ);
    }
  }
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

void rebind_in_nvidia_libraries(std::string_view name, void* function) noexcept {
  Binding binding{name, function};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* wanted) {
        if (is_from_nvidia(library->dlpi_name)) rebind(*library, *static_cast<Binding*>(wanted));
        return 0;
      },
      &binding);
}

}  // namespace wick::detail::cuda
