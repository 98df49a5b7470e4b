#include "task/messages.hpp"

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/binary_object.hpp>
#include <boost/serialization/string.hpp>
#include <sstream>

#include "task/plans.hpp"

namespace tegula {
namespace {

// Every rank runs the same build, so archives need no header and arrays go as their bytes.
constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;

template <class Archive, class Items>
void transfer_size(Archive& archive, Items& items) {
  std::size_t count = items.size();
  archive& count;
  if constexpr (Archive::is_loading::value) items.resize(count);
}

template <class Archive, class... Items>
void transfer_arrays(Archive& archive, Items&... arrays) {
  const auto transfer = [&archive](auto& items) {
    static_assert(std::has_unique_object_representations_v<std::decay_t<decltype(items[0])>>);
    transfer_size(archive, items);
    if (items.empty()) return;
    archive& boost::serialization::make_binary_object(items.data(), items.size() * sizeof items[0]);
  };
  (transfer(arrays), ...);
}

/// An archive would narrow a 64-bit enum to an int.
void transfer_id(auto& archive, auto& id) {
  archive& boost::serialization::make_binary_object(&id, sizeof id);
}

void transfer_batch(auto& archive, auto& batch) {
  transfer_arrays(archive, batch.orders, batch.inputs, batch.outputs, batch.arguments, batch.frees,
                  batch.raises);
  transfer_id(archive, batch.cancel_through);
}

void transfer_report(auto& archive, auto& report) {
  transfer_arrays(archive, report.finished, report.failed);
  transfer_size(archive, report.faults);
  for (auto& fault : report.faults) {
    transfer_id(archive, fault.cause);
    transfer_id(archive, fault.task);
    archive& fault.kind& fault.message;
  }
}

void transfer_part(auto& archive, auto& part) {
  transfer_id(archive, part.plan);
  transfer_id(archive, part.first_port);
  archive& part.may_join;
  transfer_batch(archive, part.batch);
  transfer_arrays(archive, part.ports, part.outputs);
}

Words write_message(Channel channel, const auto& transfer) {
  std::stringbuf buffer;
  boost::archive::binary_oarchive archive(buffer, archive_flags);
  transfer(archive);
  Words message{static_cast<Word>(channel)};
  pack(message, buffer.view());
  return message;
}

void read_message(WordSpan message, const auto& transfer) {
  std::stringbuf buffer{std::string(unpack<std::string_view>(message.subspan(1)))};
  boost::archive::binary_iarchive archive(buffer, archive_flags);
  transfer(archive);
}

}  // namespace

void Batch::clear() {
  orders.clear();
  inputs.clear();
  outputs.clear();
  arguments.clear();
  frees.clear();
  raises.clear();
}

Words encode(const Batch& batch) {
  return write_message(Channel::batch, [&](auto& archive) { transfer_batch(archive, batch); });
}

Words encode(const Report& report) {
  return write_message(Channel::report, [&](auto& archive) { transfer_report(archive, report); });
}

Words encode(const PlanPart& part) {
  return write_message(Channel::plan, [&](auto& archive) { transfer_part(archive, part); });
}

PlanPart decode_plan_part(WordSpan message) {
  PlanPart part;
  read_message(message, [&](auto& archive) { transfer_part(archive, part); });
  return part;
}

Batch decode_batch(WordSpan message) {
  Batch batch;
  read_message(message, [&](auto& archive) { transfer_batch(archive, batch); });
  return batch;
}

Report decode_report(WordSpan message) {
  Report report;
  read_message(message, [&](auto& archive) { transfer_report(archive, report); });
  return report;
}

}  // namespace tegula
