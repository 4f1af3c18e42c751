// The fuzzer acts as a compromised mediator. Whatever it requests, with whichever descriptors, a worker responds once
// to each request, starts nothing that the caller could not have requested, and keeps running.
#include "daemon.h"

using namespace papc;
using fuzz::require;

namespace {

Fd supervisor_channel;
ipc::WorkerChannels worker_channels;
std::string world;

ipc::UserResponse send_request(ipc::Packet packet) {
  static uint64_t last_id = 0;
  const int channel = worker_channels.requests.get();
  ipc::add_header(packet, ++last_id);
  require(ipc::send_packet(channel, packet), "the worker is listening");
  for (;;) {
    auto response = fuzz::is_readable(channel, 60'000) ? ipc::receive_packet(channel) : std::nullopt;
    require(response.has_value(), "the worker responds");
    if (response->request_id == 0) continue;
    require(response->request_id == last_id, "each request has one response");
    return ipc::decode_packet<ipc::UserResponse>(*response);
  }
}

ipc::UserResponse send_request(ipc::UserRequest request) {
  ipc::Packet packet;
  ipc::encode(request, packet);
  return send_request(std::move(packet));
}

// Three times in four, the result is below `count`.
uint64_t draw_number(fuzz::Input& input, uint64_t count) {
  const auto small = input.number();
  return small < 192 ? small % count : input.number(8);
}

ipc::Launch draw_launch(fuzz::Input& input, std::vector<int> fds) {
  for (uint64_t swap_count = draw_number(input, 3) % 4; swap_count > 0; --swap_count) {
    const int replacement = fds[input.number() % fds.size()];
    fds[input.number() % fds.size()] = replacement;
  }
  ipc::Launch launch{.caller = {duplicate(fds[0]), duplicate(fds[1])},
                     .spec = duplicate(fds[2]),
                     .principal = std::array{"analyst", "writer", "other", ""}.at(input.number() % 4),
                     .server = std::string(draw_number(input, 2) != 0 ? input.text() : "files"),
                     .tmp_names = std::string(input.text()),
                     .merge_output = draw_number(input, 2) != 0};
  if (draw_number(input, 2) != 0) launch.terminal.emplace();
  for (size_t stream = 0; stream < 3; ++stream) {
    launch.relayed_streams.at(stream) = duplicate(fds[3 + stream]);
    launch.original_streams.at(stream) = duplicate(fds[6 + stream]);
  }
  return launch;
}

ipc::UserRequest draw_request(fuzz::Input& input, const std::vector<int>& fds, std::span<const CompartmentId> started) {
  const uint64_t kind = input.number() % 9;
  const uint64_t index = draw_number(input, 4);
  const CompartmentId id = index < started.size() ? started[index] : CompartmentId{index};
  const Label label(draw_number(input, 4));
  const ipc::LeaseRights lease{Label(draw_number(input, 4)), static_cast<uint32_t>(draw_number(input, 8))};
  if (kind == 1) return ipc::Relaunch{id, label, lease};
  if (kind == 2) return ipc::RaiseLabel{id, label};
  if (kind == 3) return ipc::SetLease{id, lease};
  if (kind == 4) return ipc::ResetConnections{id};
  if (kind == 5) return ipc::FindHeldFile{id};
  if (kind == 6) return ipc::SendSignal{id, static_cast<int>(draw_number(input, NSIG))};
  if (kind == 7) return ipc::UnmaskFiles{id};
  if (kind == 8) {
    const std::string name(input.text());
    return ipc::ResolvePath{id, world + "/" + (name.contains("..") ? "" : name)};  // it stays in the fuzzer's directory
  }
  ipc::Launch launch = draw_launch(input, fds);
  launch.label = label;
  launch.lease = lease;
  return launch;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  world = fuzz::make_world();
  supervisor_channel = fuzz::start_supervisor();
  require(ipc::receive<ipc::StartMediator>(supervisor_channel.get()).has_value(), "the supervisor starts");
  ipc::send<ipc::SupervisorRequest>(supervisor_channel.get(), ipc::StartWorker{0}, 1);
  worker_channels =
      std::get<ipc::WorkerChannels>(ipc::receive<ipc::SupervisorResponse>(supervisor_channel.get()).value());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input input{fuzz::as_text(data, size)};
  const fuzz::Launch honest;
  const auto connection = make_channel();
  std::vector<int> fds = honest.fds();
  fds.insert(fds.begin(), connection.first.get());
  const std::string spec_name = read_link(AT_FDCWD, proc_path(honest.spec.get()));

  std::vector<CompartmentId> started;
  for (int step = 0; step < 12 && !input.rest.empty(); ++step) {
    ipc::UserRequest request = draw_request(input, fds, started);
    const auto* launch = std::get_if<ipc::Launch>(&request);
    const bool is_permitted = launch == nullptr || ((launch->principal == "analyst" || launch->principal == "writer") &&
                                                    read_link(AT_FDCWD, proc_path(launch->spec.get())) == spec_name);
    const ipc::UserResponse response = send_request(std::move(request));
    if (const auto* result = std::get_if<ipc::LaunchResult>(&response)) {
      require(is_permitted, "only the caller's own command is started, as one of its principals");
      started.push_back(result->compartment);
    }
  }
  for (const CompartmentId id : started) send_request(ipc::ReleaseCompartment{id});

  // The input is also sent as an encoded request, unless it is ApplyPolicy, which waits for the main process.
  ipc::UserRequest apply = ipc::ApplyPolicy{};
  ipc::Packet excluded;
  ipc::encode(apply, excluded);
  if (fuzz::as_text(data, size) != excluded.bytes) send_request(ipc::Packet{std::string(fuzz::as_text(data, size))});
  return 0;
}
