#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include <tegula/device.hpp>
#include <tegula/local.hpp>
#include <tegula/profile.hpp>

#include "base/fail.hpp"
#include "base/settings.hpp"
#include "graph/graph.hpp"
#include "python/native/binding.hpp"
#include "session/session_access.hpp"
#include "session/stalls/deadline.hpp"
#include "session/stats_file.hpp"
#include "transport/launch.hpp"

// The process's session, and its exit.

namespace tegula::python {
namespace {

/// Only `finish` ends it: at an exit without that, other ranks may not be there to answer.
Session* running = nullptr;

Session& session() {
  if (running == nullptr) refuse("the session has ended");
  return *running;
}

Options options_from(const Texts& texts) {
  std::vector<std::string> names;
  for (const OptionSpec& spec : option_specs()) {
    std::string& name = names.emplace_back(spec.name);
    std::replace(name.begin(), name.end(), '-', '_');
  }
  Options options;
  for (const auto& [name, text] : texts) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      refuse("there is no option '{}'{}", name, suggestion(name, {names.begin(), names.end()}));
    }
    option_specs()[static_cast<std::size_t>(found - names.begin())].offer(options, text, name);
  }
  return options;
}

std::pair<Index, Index> start(const Texts& texts, std::optional<Index> communicator) {
  const Options options = options_from(texts);
  const auto deadline = watching::start_up_deadline(options);
  running = communicator ? new Session(Communicator{static_cast<int>(*communicator)}, options)
                         : new Session(options);
  return {running->rank(), running->ranks()};
}

/// Gives the text of `--stats`.
std::string finish() {
  const std::unique_ptr<Session> ending(&session());
  running = nullptr;
  return stats_text(ending->finish());
}

/// Rank 0's text, or nothing if rank 0 has finished instead.
std::optional<std::string> broadcast(const std::string& text) {
  const Words words = SessionAccess::broadcast(session(), packed(std::string_view(text)));
  if (words.empty()) return std::nullopt;
  return std::string(unpack<std::string_view>(words));
}

void load_plugin(const std::string& path) {
  constexpr const char* entry_name = "tegula_register_ops";
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse("load_plugin: {}", dlerror());
  void* const entry = dlsym(library, entry_name);
  if (entry == nullptr) refuse("load_plugin: {} lacks extern \"C\" void {}()", path, entry_name);
  reinterpret_cast<void (*)()>(entry)();
}

/// Each block is its start, its shape and its address.
std::vector<detail::RawBlock> blocks_from(const std::vector<std::vector<Shape>>& blocks) {
  std::vector<detail::RawBlock> raw;
  raw.reserve(blocks.size());
  for (const std::vector<Shape>& block : blocks) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): NumPy gives the address as a number.
    const auto* data = reinterpret_cast<const void*>(block.at(2).at(0));
    raw.push_back({block[0], block[1], data, element_count(block[1])});
  }
  return raw;
}

/// Python fixes its exit status before it runs the `atexit` functions, which finish the work.
struct Replacement {
  int status = 0;
  int in_place_of = 0;
} replacement;

void exit_at_once(int status, void* /*unused*/) {
  std::fflush(nullptr);
  _exit(status);
}

void replace_status(int status, void* /*unused*/) {
  if (status == replacement.in_place_of && replacement.status != 0) {
    exit_at_once(replacement.status, nullptr);
  }
}

void bind_process(nb::module_& module) {
  // Before MPI's own handler, and so run after it.
  on_exit(replace_status, nullptr);
  module.def("replace_exit_status", [](int in_place_of, int status) {
    replacement = {status, in_place_of};
  });
  module.def("exit", [] { std::exit(0); });
  module.def("note_fork", [] {
    note_fork();
    // The parent's handlers would finalise its MPI.
    if (has_inherited_session()) on_exit(exit_at_once, nullptr);
  });
  module.def("is_running", [] { return running != nullptr && !has_inherited_session(); });
  module.def("has_inherited_session", has_inherited_session);
  module.def("is_turn_free", is_turn_free);
  module.def("keep_turn", [] { [[maybe_unused]] static const Turn* const last = new Turn; });
  module.def("launch", [] {
    const std::optional<Launched> launch = find_launch();
    return launch ? to_python(std::pair<Index, Index>(launch->rank, launch->copies))
                  : object_from(None{});
  });
}

}  // namespace

void bind_sessions(nb::module_& module) {
  bind_process(module);
  using Blocks = std::vector<std::vector<Shape>>;
  Binder binder(module, false);
  binder.add("check_options(options)", [](const Texts& texts) { options_from(texts); });
  binder.add("start(options, communicator)", start);
  binder.add("finish()", finish);
  binder.add("broadcast(text)", broadcast);
  binder.add("load_plugin(path)", load_plugin);
  binder.add("from_local(shape, dtype, blocks)",
             [](const Shape& shape, DType dtype, const Blocks& blocks) {
               return detail::from_local(session(), shape, dtype, blocks_from(blocks));
             });
  binder.add("to_local(x, dtype, blocks)",
             [](std::optional<Tensor> x, DType dtype, const Blocks& blocks) {
               detail::to_local(session(), or_absent(std::move(x)), dtype, blocks_from(blocks));
             });
  binder.add("wait_for_started()", [] { Graph::current().wait_for_submitted(); });
  binder.add("wait_for_saves()", [] { Graph::current().wait_for_effects(); });
  binder.add("can_be_read(x)", [](const Tensor& x) {
    const Graph& graph = Graph::current();
    return TensorAccess::node(x)->graph.get() == &graph && !graph.is_tracing();
  });

  Binder in_session(module, true);
  in_session.add("synchronize()", synchronize);
  in_session.add("cancel()", cancel);
  in_session.add("current_device()", current_device);
  in_session.add("check_devices()", check_devices);
  in_session.add("profile(body)", [](const Callback& body) {
    const Profile found = profile([&] { body.call(); });
    Sequence ops;
    for (const OpProfile& op : found.ops) {
      ops.items.emplace_back(Sequence{{op.op, op.tasks, op.seconds, op.flops}, true});
    }
    return Dynamic(Sequence{{found.seconds, ops, to_string(found)}, true});
  });
}

}  // namespace tegula::python
