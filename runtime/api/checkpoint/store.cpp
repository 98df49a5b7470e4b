#include "api/checkpoint/store.hpp"

#include "api/checkpoint/tensors.hpp"
#include "base/fail.hpp"
#include "graph/graph.hpp"

namespace tegula::checkpoint {
namespace {

/// Adds what else the bits depend on.
CheckpointOptions completed(CheckpointOptions options) {
  if (!(options.every_seconds >= 0)) {
    refuse("checkpoint: every_seconds must be 0 or more, not {}", options.every_seconds);
  }
  const Graph& graph = Graph::current();
  if (graph.settings().tile) options.identity["--tile"] = std::to_string(*graph.settings().tile);
  if (graph.settings().device != DeviceKind::cpu) {
    options.identity["--device"] = name_of(graph.settings().device);
  }
  if (graph.settings().tf32) options.identity["--tf32"] = "true";
  if (!graph.reorders()) options.identity["--disable-passes"] = "chain-order";
  return options;
}

std::string setting_in(const Identity& identity, const std::string& key) {
  const auto found = identity.find(key);
  return found == identity.end() ? "not given" : fmt::format("'{:.200}'", found->second);
}

void require_same_identity(const Identity& then, const Identity& now, const std::string& path) {
  Identity both = then;
  both.insert(now.begin(), now.end());
  std::string differences;
  for (const auto& [key, setting] : both) {
    if (then.contains(key) && now.contains(key) && then.at(key) == now.at(key)) continue;
    differences += fmt::format("{}{} was {} and is now {}", differences.empty() ? "" : "; ", key,
                               setting_in(then, key), setting_in(now, key));
  }
  if (!differences.empty()) refuse("{}: is a checkpoint of another job: {}", path, differences);
}

}  // namespace

Store::Store(const std::string& folder, const CheckpointOptions& options,
             std::function<void()> before_replacing)
    : options_(completed(options)),
      folder_(folder),
      replaced_(folder_, *ledger_, std::move(before_replacing)) {
  const std::vector<std::string> paths = checkpoints_in(folder);
  if (!options.resume && !paths.empty()) {
    refuse("{}: holds checkpoints already; go on from them with --resume, or give another folder",
           folder);
  }
  // Now, so that a program that saves without restoring cannot prune another's checkpoints.
  for (const std::string& path : paths) {
    try {
      require_same_identity(read_manifest(path).identity, options_.identity, path);
      break;
    } catch (const Damage&) {
      continue;
    }
  }
}

std::optional<Snapshot> Store::restore() {
  for (const std::string& path : checkpoints_in(folder_.name())) {
    try {
      Manifest manifest = read_manifest(path);
      require_same_identity(manifest.identity, options_.identity, path);
      const std::vector<FileRecord> files = manifest.files;
      replaced_.take_from(path);
      for (const FileRecord& file : files) {
        if (file.is_output) continue;
        if (const auto difference = ledger_->difference_in(file)) {
          refuse("{}: cannot be resumed: the input {} has {} since", path, file.name, *difference);
        }
      }
      Snapshot snapshot = read_tensors(std::move(manifest), path);
      ledger_->adopt(files);
      Graph::current().set_seeds_drawn(snapshot.seeds_drawn);
      newest_ = path;
      last_save_ = Clock::now();
      return snapshot;
    } catch (const Damage& damage) {
      fmt::print(stderr, "{}: is damaged, and is passed over: {}\n", path, damage.what());
      damaged_.insert(path);
      replaced_.forget();
    }
  }
  return std::nullopt;
}

std::string Store::save(Snapshot snapshot) {
  Graph::current().synchronize();
  write(std::move(snapshot));
  return newest_;
}

void Store::save_start() {
  if (newest_.empty()) write({});
}

void Store::write(Snapshot snapshot) {
  const Draft draft(folder_.name());
  replaced_.pass_on_to(draft);
  Manifest manifest{options_.identity, ledger_->records(), std::move(snapshot)};
  write_tensors(manifest, draft.path(), folder_.name(), *ledger_);
  const std::string text = manifest_text(manifest);
  io::File file =
      io::File::create(fmt::format("{}/{}", draft.path(), manifest_name), folder_.name());
  file.write(0, text.data(), std::ssize(text));
  file.sync();
  file.close();
  newest_ = folder_.commit(draft);
  folder_.prune(options_.keep, damaged_);
  last_save_ = Clock::now();
}

bool Store::interval_has_passed() const {
  return std::chrono::duration<double>(Clock::now() - last_save_).count() >= options_.every_seconds;
}

}  // namespace tegula::checkpoint
