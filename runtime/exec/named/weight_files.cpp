#include <tegula/elementwise.hpp>
#include <tegula/session.hpp>

#include "exec/array_writer.hpp"
#include "exec/definition.hpp"
#include "exec/named/graph_state.hpp"
#include "graph/build.hpp"
#include "io/bullet.hpp"
#include "ops/files/ledger.hpp"
#include "ops/files/source.hpp"

// A named graph's weights, to and from bullet's files.

namespace tegula {

void NamedGraph::save_weights(const std::string& path) const {
  wait_for_effects();
  io::DraftFile draft(path, "");
  FileLedger::note_save(path);
  Index length = 0;
  for (const std::string& name : weights()) {
    Tensor weight = values(name);
    const std::string header = io::bullet_header(name, weight.size());
    io::File file = io::File::for_writing(draft.path(), path);
    file.write(length, header.data(), std::ssize(header));
    file.close();
    length += std::ssize(header);
    exec::ArrayWriter writer(draft.path(), path, length);
    length += weight.size() * size_of(DType::float32);
    writer.append(astype(std::move(weight).T(), DType::float32));
    writer.finish();
  }
  draft.commit();
}

std::vector<std::string> NamedGraph::load_weights(const std::string& path, BulletFormat format) {
  wait_for_effects();
  const io::File file = FileLedger::open_to_load(path);
  const auto shape_of = [this](const std::string& id) -> std::optional<Shape> {
    const named::NodeEntry* node = exec::find_named(state_->blueprint.nodes, id);
    if (node == nullptr || node->kind != named::NodeEntry::Kind::weight) return std::nullopt;
    return values(id).shape();
  };
  std::vector<std::string> names;
  std::vector<Tensor> loaded;
  for (io::BulletRecord& record : io::inspect_bullet(file, format == BulletFormat::old, shape_of)) {
    Tensor stored = tensor_from({path, io::HeldFile::hold(file), std::move(record.contents)});
    loaded.push_back(exec::stored(astype(std::move(stored), values(record.id).dtype())));
    names.push_back(std::move(record.id));
  }
  // Every weight has been read before any is replaced.
  tegula::synchronize();
  for (std::size_t i = 0; i < names.size(); ++i) set_weight(names[i], std::move(loaded[i]));
  return names;
}

}  // namespace tegula
