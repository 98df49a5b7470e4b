#include "session/rank_driver.hpp"

namespace tegula {

RankDriver::RankDriver(WorkerSettings settings, std::unique_ptr<Manager> manager,
                       Transport& transport, Services services)
    : rank_(settings.rank),
      worker_(std::move(settings)),
      plans_(worker_),
      manager_(std::move(manager)),
      transport_(transport),
      services_(std::move(services)),
      sequencer_(rank_) {
  if (manager_) stamper_.emplace(manager_->rank_count());
}

void RankDriver::send(Rank to, Words message) {
  // A stop must not overtake the launches that are still on their way down the tree.
  const auto channel = unpack<Channel>(message);
  if (channel == Channel::batch || channel == Channel::plan || channel == Channel::stop) {
    message = stamper_->stamp_direct(to, std::move(message));
  }
  ++messages_sent_;
  transport_.send(to, std::move(message));
}

bool RankDriver::poll() {
  transport_.poll(arrivals_);
  if (arrivals_.messages.empty() && arrivals_.shipped.empty()) return false;
  for (void* token : arrivals_.shipped) worker_.shipped(*static_cast<Job*>(token));
  for (auto& [from, message] : arrivals_.messages) {
    switch (unpack<Channel>(message)) {
      case Channel::peer:
        worker_.receive(from, message);
        break;
      case Channel::batch:
      case Channel::plan:
      case Channel::stop:
        sequencer_.add_direct(std::move(message));
        break;
      case Channel::launch:
        hear_launch(std::move(message));
        break;
      case Channel::runs_done:
        for (WordSpan rest = WordSpan(message).subspan(1); !rest.empty();) {
          run_ends_.add(take<RunEnd>(rest));
        }
        break;
      case Channel::report:
        reports_.emplace_back(from, decode_report(message));
        stir_manager();
        break;
      default:
        services_.hear(from, message);
    }
  }
  while (const std::optional<Words> message = sequencer_.next()) obey(*message);
  arrivals_.messages.clear();
  arrivals_.shipped.clear();
  serve_worker();
  return true;
}

void RankDriver::hear_launch(Words message) {
  send_to_children(message);
  sequencer_.add_launch(std::move(message));
}

void RankDriver::send_to_children(const Words& message) {
  const auto [first, end] = children_in_tree(rank_, static_cast<Rank>(message[1]));
  run_ends_.set_children(end - first);
  for (Rank child = first; child < end; ++child) send(child, message);
}

void RankDriver::obey(WordSpan message) {
  switch (unpack<Channel>(message)) {
    case Channel::batch:
      worker_.receive(decode_batch(message));
      break;
    case Channel::plan:
      plans_.install(decode_plan_part(message));
      break;
    case Channel::launch:
      plans_.launch(message.subspan(2));
      break;
    default:
      services_.hear(manager_rank, message);
  }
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

bool RankDriver::serve_device() {
  if (!device_needs_service()) return false;
  if (!queues_)
    queues_ = std::make_unique<DeviceQueues>(worker_.device()->device(), services_.compile);
  const bool has_moved = queues_->serve(worker_.instructions().device, device_results_);
  if (device_results_.empty()) return has_moved;
  for (const DeviceResult& result : device_results_) {
    if (result.job != nullptr && services_.ran_on_device) {
      services_.ran_on_device(*result.job, result.fault.has_value());
    }
    worker_.device_done(result);
  }
  device_results_.clear();
  worker_.admit_all();
  serve_worker();
  return true;
}

void RankDriver::report_ended_runs(Report& report) {
  std::vector<RunEnd>& own = worker_.instructions().ended_runs;
  for (const RunEnd& end : own) run_ends_.add(end);
  own.clear();
  if (run_ends_.whole.empty()) return;
  Words message = packed(Channel::runs_done);
  for (const RunEnd& end : run_ends_.whole) {
    if (!manager_) {
      pack(message, end);
    } else if (end.cause == Cause::none) {
      report.finished.push_back(end.ticket);
    } else {
      report.failed.push_back({end.cause, static_cast<std::uint64_t>(end.ticket)});
    }
  }
  run_ends_.whole.clear();
  if (!manager_) send(parent_in_tree(rank_), std::move(message));
}

void RankDriver::send_report() {
  Report report = std::exchange(worker_.instructions().report, {});
  // A fault goes ahead of its run's end, so that the manager can still say where it arose.
  if (!manager_ && report.size() > 0) send(manager_rank, encode(report));
  report_ended_runs(report);
  if (manager_ && report.size() > 0) {
    reports_.emplace_back(rank_, std::move(report));
    stir_manager();
  }
}

void RankDriver::dispatch(Rank to, const Batch& batch) {
  if (to == rank_) {
    worker_.receive(batch);
  } else {
    send(to, encode(batch));
  }
}

void RankDriver::dispatch(Launcher::Dispatch& item) {
  if (const auto* batch = std::get_if<std::pair<Rank, Batch>>(&item)) {
    dispatch(batch->first, batch->second);
  } else if (const auto* launch = std::get_if<Launch>(&item)) {
    if (launch->is_local) {
      run_ends_.expect_alone(launch->items);
    } else {
      send_to_children(stamper_->stamp_launch(launch->items));
    }
    plans_.launch(launch->items);
  } else if (auto& [to, part] = std::get<std::pair<Rank, PlanPart>>(item); to == rank_) {
    plans_.install(std::move(part));
  } else {
    send(to, encode(part));
  }
}

void RankDriver::serve_manager() {
  manager_stirred_ = false;
  for (const auto& [from, report] : reports_) manager_->receive(from, report);
  reports_.clear();
  if (manager_->can_advance()) manager_->advance();
  std::vector<Launcher::Dispatch>& first = manager_->dispatches();
  for (Launcher::Dispatch& item : first) dispatch(item);
  first.clear();
  manager_->outbox().drain([&](Rank to, const Batch& batch) { dispatch(to, batch); });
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
