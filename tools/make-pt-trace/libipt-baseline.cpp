// Decodes a make-pt-trace folder with libipt and prints the number of instructions.
//
//   (default)  the block decoder, which is libipt's fastest
//   --insn     the instruction decoder
//   --hash     the instruction decoder; also prints the hash to compare with truth.json

#include <fcntl.h>
#include <intel-pt.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

namespace {

namespace fs = std::filesystem;
using u64 = std::uint64_t;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <typename T>
Owned<T> own(T* object, void (*release)(T*)) {
  if (!object) throw std::runtime_error("libipt could not allocate an object");
  return {object, release};
}

int check(int status, const std::string& what) {
  if (status < 0) throw std::runtime_error(what + ": " + pt_errstr(pt_errcode(status)));
  return status;
}

// The trace stays mapped until the process ends.
pt_config map_trace(const fs::path& path) {
  const u64 size = fs::file_size(path);
  const int fd = open(path.c_str(), O_RDONLY);
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  close(fd);
  if (bytes == MAP_FAILED) throw std::runtime_error("cannot map " + path.string());

  pt_config config;
  pt_config_init(&config);
  config.begin = static_cast<std::uint8_t*>(bytes);
  config.end = config.begin + size;
  // The clocks of the processor that make-pt-trace simulates.
  config.cpuid_0x15_eax = 1;
  config.cpuid_0x15_ebx = 125;
  config.mtc_freq = 3;
  config.nom_freq = 30;
  return config;
}

void load_maps(const fs::path& path, pt_image_section_cache* cache, pt_image* image) {
  std::ifstream maps(path);
  if (!maps) throw std::runtime_error("cannot read " + path.string());
  u64 address, size, offset;
  std::string file;
  while (std::getline(maps >> std::hex >> address >> size >> offset >> std::ws, file)) {
    const int id = check(pt_iscache_add_file(cache, file.c_str(), offset, size, address), file);
    check(pt_image_add_cached(image, cache, id, nullptr), file);
  }
}

u64 decode_blocks(const pt_config& config, pt_image* image) {
  const auto decoder = own(pt_blk_alloc_decoder(&config), pt_blk_free_decoder);
  check(pt_blk_set_image(decoder.get(), image), "image");
  u64 count = 0;
  int status = check(pt_blk_sync_forward(decoder.get()), "no PSB");
  while (status >= 0) {
    if (status & pts_event_pending) {
      pt_event event;
      status = pt_blk_event(decoder.get(), &event, sizeof event);
    } else {
      pt_block block;
      block.ninsn = 0;
      status = pt_blk_next(decoder.get(), &block, sizeof block);
      count += block.ninsn;
    }
  }
  if (status != -pte_eos) check(status, "after " + std::to_string(count) + " instructions");
  return count;
}

template <typename Visit>
u64 decode_instructions(const pt_config& config, pt_image* image, Visit visit) {
  const auto decoder = own(pt_insn_alloc_decoder(&config), pt_insn_free_decoder);
  check(pt_insn_set_image(decoder.get(), image), "image");
  u64 count = 0;
  int status = check(pt_insn_sync_forward(decoder.get()), "no PSB");
  while (status >= 0) {
    if (status & pts_event_pending) {
      pt_event event;
      status = pt_insn_event(decoder.get(), &event, sizeof event);
    } else {
      pt_insn instruction;
      status = pt_insn_next(decoder.get(), &instruction, sizeof instruction);
      if (status < 0) break;
      visit(instruction.ip);
      ++count;
    }
  }
  if (status != -pte_eos) check(status, "after " + std::to_string(count) + " instructions");
  return count;
}

void decode(const std::string& mode, const fs::path& directory) {
  const pt_config config = map_trace(directory / "trace.pt");
  const auto cache = own(pt_iscache_alloc(nullptr), pt_iscache_free);
  // The default limit of 0 drops a section's block cache whenever execution leaves the section.
  check(pt_iscache_set_limit(cache.get(), u64{4} << 30), "cache limit");
  const auto image = own(pt_image_alloc(nullptr), pt_image_free);
  load_maps(directory / "maps.txt", cache.get(), image.get());

  if (mode == "--hash") {
    u64 hash = 0xcbf29ce484222325;
    const u64 count = decode_instructions(config, image.get(), [&hash](u64 address) {
      for (int shift = 0; shift < 64; shift += 8) hash = (hash ^ (address >> shift & 0xff)) * 0x100000001b3;
    });
    std::cout << count << " 0x" << std::hex << std::setfill('0') << std::setw(16) << hash << '\n';
  } else if (mode == "--insn") {
    std::cout << decode_instructions(config, image.get(), [](u64) {}) << '\n';
  } else {
    std::cout << decode_blocks(config, image.get()) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc == 3 ? argv[1] : "";
  if ((argc != 2 && mode != "--insn" && mode != "--hash") || argv[argc - 1][0] == '-') {
    std::cerr << "usage: libipt-baseline [--insn | --hash] DIR\n";
    return 1;
  }
  try {
    decode(mode, argv[argc - 1]);
  } catch (const std::exception& error) {
    std::cerr << "libipt-baseline: " << error.what() << '\n';
    return 1;
  }
}
