// A small packet forwarder in the style of VPP: each worker thread moves batches through a row of nodes, and each node
// is a region whose items are packets.
//
//   hodo stat --regions --split-idle -- packet_pipeline [SECONDS [THREADS]]
#include <pthread.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <hodo/regions.hpp>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace pipeline {

constexpr std::size_t max_batch = 256;

struct Packet {
  std::uint32_t destination = 0;
  std::uint16_t length = 0;
  std::uint16_t checksum = 0;
  std::uint8_t hops_left = 0;
  std::uint8_t port = 0;
  std::array<std::uint8_t, 256> payload{};
};

std::uint64_t next_random(std::uint64_t& state) {
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return state;
}

/// Routes by the first 24 bits of an address. At 16 MiB, it does not fit the nearer caches.
std::vector<std::uint8_t> build_routes() {
  HODO_REGION("build-routes");
  std::vector<std::uint8_t> ports(std::size_t{1} << 24);
  for (std::size_t prefix = 0; prefix < ports.size(); ++prefix) ports[prefix] = static_cast<std::uint8_t>(prefix % 7);
  return ports;
}

/// One poll in four finds nothing. The item count is known only at the end.
[[gnu::noinline]] std::span<Packet> receive(std::span<Packet> buffer, std::uint64_t& random) {
  HODO_NAMED_REGION(region, "receive");
  const auto batch = buffer.first(next_random(random) % 4 == 0 ? 0 : 1 + next_random(random) % max_batch);
  for (Packet& packet : batch) {
    const std::uint64_t bits = next_random(random);
    packet.destination = static_cast<std::uint32_t>(bits);
    packet.length = static_cast<std::uint16_t>(64 + (bits >> 32) % 192);
    packet.hops_left = static_cast<std::uint8_t>(bits >> 58);
    packet.payload[bits >> 56] = static_cast<std::uint8_t>(bits);
  }
  region.set_items(batch.size());
  return batch;
}

[[gnu::noinline]] void checksum(std::span<Packet> batch) {
  HODO_REGION("checksum", batch.size());
  for (Packet& packet : batch) {
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i + 1 < packet.length; i += 2) sum += packet.payload[i] * 256U + packet.payload[i + 1];
    packet.checksum = static_cast<std::uint16_t>(~(sum + (sum >> 16)));
  }
}

/// Returns the packets that may go on.
[[gnu::noinline]] std::span<Packet> parse(std::span<Packet> batch) {
  HODO_REGION("parse", batch.size());
  checksum(batch);
  const auto expired =
      std::partition(batch.begin(), batch.end(), [](const Packet& packet) { return packet.hops_left > 0; });
  return {batch.begin(), expired};
}

[[gnu::noinline]] void route(std::span<Packet> batch, const std::vector<std::uint8_t>& ports) {
  HODO_REGION("route", batch.size());
  for (Packet& packet : batch) {
    packet.port = ports[packet.destination >> 8];
    --packet.hops_left;
  }
}

[[gnu::noinline]] void encrypt(std::span<Packet> batch) {
  HODO_REGION("encrypt", batch.size());
  for (Packet& packet : batch) {
    std::uint64_t key = packet.destination | std::uint64_t{packet.checksum} << 32 | 1;
    for (std::size_t i = 0; i < packet.length; i += 2) packet.payload[i] ^= static_cast<std::uint8_t>(next_random(key));
  }
}

[[gnu::noinline]] void transmit(std::span<const Packet> batch, std::array<std::uint64_t, 8>& sent_by_port) {
  HODO_REGION("transmit", batch.size());
  for (const Packet& packet : batch) ++sent_by_port[packet.port];
}

[[gnu::noinline]] std::uint64_t forward_until(std::chrono::steady_clock::time_point end, std::uint64_t random,
                                              const std::vector<std::uint8_t>& ports) {
  std::vector<Packet> buffer(max_batch);
  std::array<std::uint64_t, 8> sent_by_port{};
  std::uint64_t sent = 0;
  while (sent == 0 || std::chrono::steady_clock::now() < end) {
    const auto received = receive(buffer, random);
    if (received.empty()) continue;
    const auto batch = parse(received);
    route(batch, ports);
    encrypt(batch);
    transmit(batch, sent_by_port);
    sent += batch.size();
  }
  return sent;
}

}  // namespace pipeline

int main(int argc, char** argv) {
  const std::chrono::duration<double> duration{argc > 1 ? std::atof(argv[1]) : 1.0};
  const auto thread_count = static_cast<std::size_t>(std::max(1, argc > 2 ? std::atoi(argv[2]) : 2));
  const auto ports = pipeline::build_routes();
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(duration);

  std::vector<std::uint64_t> sent(thread_count);
  std::vector<std::thread> workers;
  workers.reserve(thread_count);
  for (std::size_t index = 0; index < thread_count; ++index) {
    workers.emplace_back([&, index] {
      pthread_setname_np(pthread_self(), ("worker" + std::to_string(index)).c_str());
      sent[index] = pipeline::forward_until(end, 0x9E3779B97F4A7C15 * (index + 1), ports);
    });
  }
  std::uint64_t total = 0;
  for (std::size_t index = 0; index < thread_count; ++index) {
    workers[index].join();
    total += sent[index];
  }
  std::printf("forwarded %llu packets\n", static_cast<unsigned long long>(total));
}
