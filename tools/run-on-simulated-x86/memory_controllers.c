// Two memory channels in each socket of a Skylake server. They are PCI devices, on a bus for each socket.

#include "simulated.h"

#define FIRST_BUS 0x40
#define NODE_ID 0xc0
#define NODE_MAP 0xd4
#define COUNTERS 0xa0
#define SELECTORS 0xd8
#define BOX_CONTROL 0xf4
#define FROZEN BIT(8)

static const struct {
  u8 place;
  u16 id;
} devices[] = {
    {PCI_DEVFN(8, 0), 0x2014},   // It says which socket the bus belongs to.
    {PCI_DEVFN(10, 0), 0x2040},  // Without function 0, the kernel would look for no others.
    {PCI_DEVFN(10, 2), 0x2042},
    {PCI_DEVFN(10, 6), 0x2046},
};

static struct space {
  union {
    u8 bytes[256];
    u32 words[64];
    u64 pairs[32];
  };
  u64 updated_ns;
} spaces[2][ARRAY_SIZE(devices)];

static const struct pci_raw_ops* emulated;

static bool is_ours(unsigned int bus) { return bus - FIRST_BUS < topology_max_packages(); }

static struct space* find_space(unsigned int bus, unsigned int place) {
  for (int i = 0; i < ARRAY_SIZE(devices); ++i) {
    if (devices[i].place == place) return &spaces[bus - FIRST_BUS][i];
  }
  return NULL;
}

static void advance_channel(struct space* space) {
  const u64 now_ns = sched_clock();
  for (int i = 0; i < 4 && !(space->words[BOX_CONTROL / 4] & FROZEN); ++i) {
    const u32 selector = space->words[SELECTORS / 4 + i];
    if (!(selector & ARCH_PERFMON_EVENTSEL_ENABLE)) continue;
    space->pairs[COUNTERS / 8 + i] += now_ns * rate_of(selector) / 1000 - space->updated_ns * rate_of(selector) / 1000;
    note_counted("memory", selector & ~ARCH_PERFMON_EVENTSEL_ENABLE, 0);
  }
  space->updated_ns = now_ns;
}

static int read_space(unsigned int domain, unsigned int bus, unsigned int place, int offset, int size, u32* value) {
  if (!is_ours(bus)) return emulated->read(domain, bus, place, offset, size, value);
  struct space* space = find_space(bus, place);
  *value = space ? 0 : GENMASK(8 * size - 1, 0);
  if (!space) return 0;
  // A counter is read in two halves, and must stand still between them.
  if (offset % 8 == 0) advance_channel(space);
  memcpy(value, space->bytes + offset, size);
  return 0;
}

static int write_space(unsigned int domain, unsigned int bus, unsigned int place, int offset, int size, u32 value) {
  if (!is_ours(bus)) return emulated->write(domain, bus, place, offset, size, value);
  struct space* space = find_space(bus, place);
  if (!space || offset < COUNTERS) return 0;
  advance_channel(space);
  memcpy(space->bytes + offset, &value, size);
  return 0;
}

static int __init add_buses(void) {
  static const struct pci_raw_ops operations = {read_space, write_space};
  if (!chosen || !chosen->memory_controllers) return 0;
  emulated = raw_pci_ops;
  raw_pci_ops = &operations;
  for (int socket = 0; socket < ARRAY_SIZE(spaces) && is_ours(FIRST_BUS + socket); ++socket) {
    for (int i = 0; i < ARRAY_SIZE(devices); ++i) {
      struct space* space = &spaces[socket][i];
      space->words[PCI_VENDOR_ID / 4] = PCI_VENDOR_ID_INTEL | devices[i].id << 16;
      space->words[PCI_CLASS_REVISION / 4] = PCI_CLASS_SYSTEM_OTHER << 16;
      space->bytes[PCI_HEADER_TYPE] = PCI_HEADER_TYPE_MFD;
    }
    spaces[socket][0].words[NODE_ID / 4] = socket;
    spaces[socket][0].words[NODE_MAP / 4] = 1 << 3;
    pcibios_scan_root(FIRST_BUS + socket);
  }
  return 0;
}
subsys_initcall_sync(add_buses);
