#include "session/rank_driver.hpp"

namespace tegula {

RankDriver::RankDriver(WorkerSettings settings, std::unique_ptr<Manager> manager,
                       Transport& transport, Services services)
    : rank_(settings.rank),
      worker_(std::move(settings)),
      manager_(std::move(manager)),
      transport_(transport),
      services_(std::move(services)) {}

void RankDriver::send(Rank to, Words message) {
  ++messages_sent_;
  transport_.send(to, std::move(message));
}

bool RankDriver::poll() {
  transport_.poll(arrivals_);
  if (arrivals_.messages.empty() && arrivals_.shipped.empty()) return false;
  for (void* token : arrivals_.shipped) worker_.shipped(*static_cast<Job*>(token));
  for (const auto& [from, message] : arrivals_.messages) {
    switch (unpack<Channel>(message)) {
      case Channel::peer:
        worker_.receive(from, message);
        break;
      case Channel::batch:
        worker_.receive(decode_batch(message));
        break;
      case Channel::report:
        reports_.emplace_back(from, decode_report(message));
        stir_manager();
        break;
      default:
        services_.hear(from, message);
    }
  }
  arrivals_.messages.clear();
  arrivals_.shipped.clear();
  serve_worker();
  return true;
}

void RankDriver::serve_worker() {
  Instructions& out = worker_.instructions();
  for (auto& [peer, message] : out.messages) send(peer, std::move(message));
  for (const Shipment& tile : out.sends) transport_.send_tile(tile.peer, tile.bytes, tile.job);
  for (const Shipment& tile : out.receives)
    transport_.receive_tile(tile.peer, tile.bytes, tile.job);
  for (const DiskRequest& request : out.disk) services_.use_disk(request);
  messages_sent_ += std::ssize(out.sends);
  out.messages.clear();
  out.sends.clear();
  out.receives.clear();
  out.disk.clear();
}

void RankDriver::send_report() {
  Report report = std::exchange(worker_.instructions().report, {});
  if (manager_) {
    reports_.emplace_back(rank_, std::move(report));
    stir_manager();
  } else {
    send(manager_rank, encode(report));
  }
}

void RankDriver::serve_manager() {
  manager_stirred_ = false;
  for (const auto& [from, report] : reports_) manager_->receive(from, report);
  reports_.clear();
  if (manager_->can_advance()) manager_->advance();
  manager_->outbox().drain([&](Rank to, const Batch& batch) {
    if (to == rank_) {
      worker_.receive(batch);
    } else {
      send(to, encode(batch));
    }
  });
  serve_worker();
  if (auto effect = manager_->retire()) services_.commit(std::move(effect));
}

FailurePtr commit_effect(std::unique_ptr<Effect> effect) {
  try {
    effect->commit();
    return nullptr;
  } catch (const Error& error) {
    return std::make_shared<Failure>(Failure{error, {}});
  } catch (const std::exception& error) {
    return std::make_shared<Failure>(Failure{{ErrorKind::failed, error.what()}, {}});
  }
}

}  // namespace tegula
