#include "sim/simulation.hpp"

#include <deque>
#include <map>

#include "base/fail.hpp"
#include "kernels/cpu/blis.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "passes/pass.hpp"

namespace tegula {
namespace {

/// Holds back what another transport delivers, and lets one thing through at each poll. Only the
/// order of one sender's messages is kept.
class ShuffledTransport final : public Transport {
 public:
  ShuffledTransport(Transport& inner, std::mt19937_64& random) : inner_(inner), random_(random) {}

  void send(Rank to, Words message) override { inner_.send(to, std::move(message)); }
  void send_tile(Rank to, TileBytes bytes, void* token) override {
    inner_.send_tile(to, bytes, token);
  }
  void receive_tile(Rank from, TileBytes bytes, void* token) override {
    inner_.receive_tile(from, bytes, token);
  }
  bool busy() const override { return false; }

  void poll(Arrivals& arrivals) override {
    Arrivals fresh;
    inner_.poll(fresh);
    for (auto& [from, message] : fresh.messages) messages_[from].push_back(std::move(message));
    shipped_.insert(shipped_.end(), fresh.shipped.begin(), fresh.shipped.end());
    if (messages_.empty() && shipped_.empty()) return;
    const std::size_t choice = random_() % (messages_.size() + shipped_.size());
    if (choice < shipped_.size()) {
      std::swap(shipped_[choice], shipped_.back());
      arrivals.shipped.push_back(shipped_.back());
      shipped_.pop_back();
      return;
    }
    const auto sender = std::next(messages_.begin(), static_cast<Index>(choice - shipped_.size()));
    arrivals.messages.emplace_back(sender->first, std::move(sender->second.front()));
    sender->second.pop_front();
    if (sender->second.empty()) messages_.erase(sender);
  }

 private:
  Transport& inner_;
  std::mt19937_64& random_;
  std::map<Rank, std::deque<Words>> messages_;
  std::vector<void*> shipped_;
};

enum Action : std::size_t {
  poll,
  start,
  finish,
  use_disk,
  report,
  manage,
  commit,
  use_device,
  action_count
};

}  // namespace

struct Simulation::Site {
  Site(Transport& inner, std::mt19937_64& random, const std::string& spill_dir)
      : transport(inner, random), spill_file(spill_dir) {}

  ShuffledTransport transport;
  SpillFile spill_file;
  std::vector<DiskRequest> disk_requests;
  std::vector<Job*> running;
  std::unique_ptr<RankDriver> driver;
};

Simulation::Simulation(const SimulationSettings& settings)
    : random_(settings.seed), threads_(settings.threads), world_(make_local_world(settings.ranks)) {
  choose_blis_kernel();
  Cluster cluster;
  for (Rank rank = 0; rank < settings.ranks; ++rank) {
    cluster.ranks.push_back({rank / settings.ranks_per_machine, settings.threads, settings.budget});
  }
  for (Rank rank = 0; rank < settings.ranks; ++rank) {
    Site& site = *sites_.emplace_back(
        std::make_unique<Site>(world_->transport(rank), random_, settings.spill_dir));
    const auto open_device = [this, budget = settings.device_budget](DeviceKind /*kind*/) {
      return RankDevice{make_cpu_device(random_()), budget};
    };
    site.driver = std::make_unique<RankDriver>(
        WorkerSettings{rank, settings.threads, settings.budget, !settings.spill_dir.empty(),
                       settings.policies, worker_record_bytes, open_device},
        rank == manager_rank
            ? std::make_unique<Manager>(cluster, settings.policies, settings.look_ahead)
            : nullptr,
        site.transport,
        RankDriver::Services{
            [&site](const DiskRequest& request) { site.disk_requests.push_back(request); },
            [this](std::unique_ptr<Effect> effect) { to_commit_ = std::move(effect); }, nullptr});
  }
  graph_ = Graph::open(*this, {.ranks = settings.ranks,
                               .tile = settings.tile,
                               .passes = choose_passes({}),
                               .device = settings.device});
}

Simulation::~Simulation() {
  graph_->close();
  run_until_quiet();
}

Worker& Simulation::worker(Rank rank) {
  return sites_[static_cast<std::size_t>(rank)]->driver->worker();
}

Manager& Simulation::manager() { return *sites_[0]->driver->manager(); }

void Simulation::submit(Submission submission) {
  manager().submit(std::move(submission));
  sites_[0]->driver->stir_manager();
  // The ranks get some way before the program's next call.
  for (auto steps = random_() % 64; steps > 0 && step(); --steps) {
  }
}

void Simulation::wait(const Outcome& outcome, bool urgent) {
  if (urgent) manager().await(outcome);
  sites_[0]->driver->stir_manager();
  while (!outcome.settled()) ensure(step(), "some rank can go on while the program waits");
}

FailurePtr Simulation::take_failure(const Outcome& outcome) {
  return manager().take_failure(outcome);
}

void Simulation::run_until_quiet() {
  while (step()) {
  }
}

template <class Item>
Item Simulation::take_any(std::vector<Item>& items) {
  std::swap(items[random_() % items.size()], items.back());
  Item item = std::move(items.back());
  items.pop_back();
  return item;
}

bool Simulation::step() {
  const std::size_t first_site = random_() % sites_.size();
  const std::size_t first_action = random_() % action_count;
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    Site& site = *sites_[(first_site + i) % sites_.size()];
    for (std::size_t j = 0; j < action_count; ++j) {
      if (!act(site, (first_action + j) % action_count)) continue;
      site.driver->serve_worker();
      site.driver->worker().check_invariants();
      return true;
    }
  }
  return false;
}

bool Simulation::act(Site& site, std::size_t action) {
  RankDriver& driver = *site.driver;
  Worker& own = driver.worker();
  if (action == Action::poll) return driver.poll();
  if (action == Action::start && own.ready_count() > 0 && std::ssize(site.running) < threads_) {
    if (Job* job = own.start_next()) site.running.push_back(job);
  } else if (action == Action::finish && !site.running.empty()) {
    Job& job = *take_any(site.running);
    own.finish(job, run_kernel(job));
  } else if (action == Action::use_disk && !site.disk_requests.empty()) {
    const DiskResult result = serve(site.spill_file, take_any(site.disk_requests));
    if (result.copy != nullptr) own.disk_done(result);
  } else if (action == Action::use_device && driver.device_needs_service()) {
    driver.serve_device();
  } else if (action == Action::report && driver.unreported() > 0) {
    driver.send_report();
  } else if (action == Action::manage && driver.manager_needs_service()) {
    driver.serve_manager();
  } else if (action == Action::commit && driver.manager() != nullptr && to_commit_) {
    manager().committed(commit_effect(std::move(to_commit_)));
    driver.stir_manager();
  } else {
    return false;
  }
  return true;
}

}  // namespace tegula
