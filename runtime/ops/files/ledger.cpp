#include "ops/files/ledger.hpp"

#include "base/sizes.hpp"
#include "io/checksum.hpp"
#include "io/file_versions.hpp"

namespace tegula {
namespace {

/// Rank 0 reads them alone, perhaps in the seconds after a signal.
constexpr Index most_bytes_summed = 256 * mebibyte;

std::weak_ptr<FileLedger> living_ledger;

bool is_as_recorded(const FileRecord& record, const std::optional<io::FileVersion>& version) {
  return version && version->size == record.size && version->modified == record.modified;
}

}  // namespace

std::shared_ptr<FileLedger> FileLedger::share() {
  std::shared_ptr<FileLedger> ledger = living_ledger.lock();
  if (!ledger) living_ledger = ledger = std::make_shared<FileLedger>();
  return ledger;
}

std::string FileLedger::path_for(const std::string& name) const {
  for (const FileKeeper* keeper : keepers_) {
    if (std::string path = keeper->path_for(name); path != name) return path;
  }
  return name;
}

io::File FileLedger::open_to_load(const std::string& name) {
  const std::shared_ptr<FileLedger> ledger = living_ledger.lock();
  if (!ledger) return io::File::for_reading(name);
  io::File file = io::File::for_reading(ledger->path_for(name));
  const std::string path = io::resolved(name);
  ledger->loaded_since_save_.insert(path);
  FileRecord& record = ledger->files_[path];
  if (record.name.empty() || !(record.is_output || is_as_recorded(record, file.version()))) {
    record = {name, false, file.size(), file.version().modified};
  }
  return file;
}

void FileLedger::note_save(const std::string& name) {
  const std::shared_ptr<FileLedger> ledger = living_ledger.lock();
  if (!ledger) return;
  const std::string path = io::resolved(name);
  const bool was_loaded = ledger->loaded_since_save_.erase(path) > 0;
  for (FileKeeper* keeper : ledger->keepers_) keeper->before_save(name, was_loaded);
  ledger->files_[path] = {name, true};
}

bool FileLedger::is_steady(const std::string& name, const io::FileVersion& version) const {
  if (io::version_at(path_for(name)) != version) return false;
  const auto found = files_.find(io::resolved(name));
  return found == files_.end() || !found->second.is_output;
}

std::vector<FileRecord> FileLedger::records() {
  std::vector<FileRecord> records;
  records.reserve(files_.size());
  for (auto& [resolved, record] : files_) {
    if (!record.is_output && !record.checksum && bytes_summed_ + record.size <= most_bytes_summed) {
      const std::string path = path_for(resolved);
      if (is_as_recorded(record, io::version_at(path))) {
        record.checksum = io::checksum_of(io::File::for_reading(path));
        bytes_summed_ += record.size;
      }
    }
    records.push_back(record);
  }
  return records;
}

std::optional<std::string_view> FileLedger::difference_in(const FileRecord& input) const {
  const std::string path = path_for(input.name);
  const std::optional<io::FileVersion> version = io::version_at(path);
  if (!version) return "gone";
  const bool is_same = input.checksum
                           ? version->size == input.size &&
                                 io::checksum_of(io::File::for_reading(path)) == *input.checksum
                           : is_as_recorded(input, version);
  if (is_same) return std::nullopt;
  return "changed";
}

void FileLedger::adopt(const std::vector<FileRecord>& records) {
  for (const FileRecord& record : records) {
    const std::string path = io::resolved(record.name);
    files_.emplace(path, record);
    if (!record.is_output) loaded_since_save_.insert(path);
  }
}

}  // namespace tegula
